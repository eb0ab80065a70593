"""Codes, scales and zero points, made from a float tensor in such a way that its dtype holds what they stand for."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from opspec.expr.names import cdiv
from opspec.expr.runtime import torch_dtype
from opspec.spec.structures import E8M0, FORMATS, Codes, Dims
from opspec.tensors import INTEGER_OF_SIZE

FLOAT4 = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)  # by code; torch has no conversion to it
FURTHEST_SCALE = 2.0**40  # from 1, so that a kernel can multiply two scales in float32


class Quantized(NamedTuple):
    value: Tensor  # what the others stand for
    codes: Tensor
    scales: Tensor  # one for each block
    zeros: Tensor


def _by_block(t: Tensor, blocks: Dims) -> Tensor:
    """With the blocks along the first axes, and the elements of each along the last."""
    padding = [n for size, block in zip(t.shape[::-1], blocks[::-1], strict=True) for n in (0, -size % block)]
    counts = [cdiv(size, block) for size, block in zip(t.shape, blocks, strict=True)]
    split = F.pad(t, padding).reshape([n for pair in zip(counts, blocks, strict=True) for n in pair])
    return split.permute([*range(0, split.ndim, 2), *range(1, split.ndim, 2)]).reshape(*counts, math.prod(blocks))


def _by_element(t: Tensor, blocks: Dims, shape: Dims) -> Tensor:
    for axis, (block, size) in enumerate(zip(blocks, shape, strict=True)):
        if t.size(axis) != 1:  # which broadcasts
            t = t.index_select(axis, torch.arange(size, device=t.device) // block)
    return t


def with_unequal_blocks(t: Tensor, blocks: Dims, generator: torch.Generator) -> Tensor:
    """Blocks of normal values have nearly equal scales, and a kernel that took the wrong one would be nearly right."""
    counts = [cdiv(size, block) for size, block in zip(t.shape, blocks, strict=True)]
    factors = torch.randint(-2, 2, counts, generator=generator, device=t.device).to(t.dtype).exp2()
    return t * _by_element(factors, blocks, t.shape)


def _precision(dtype: torch.dtype) -> int:
    return 1 - round(math.log2(torch.finfo(dtype).eps))


def _scales(wanted: Tensor, codes: Codes, source: torch.dtype, dtype: str) -> Tensor:
    form = FORMATS[codes.format]
    held = torch.float32 if dtype in E8M0 else torch_dtype(dtype)
    bits = 1 if dtype in E8M0 else max(min(_precision(held), _precision(source) - form.precision), 1)
    least = max(torch.finfo(held).tiny, torch.finfo(source).tiny, 1 / FURTHEST_SCALE)
    most = min(torch.finfo(held).max, torch.finfo(source).max / max(form.most, -form.least), FURTHEST_SCALE)
    fraction, exponent = wanted.where(wanted > 0, 1).clamp(least, 2.0 ** math.floor(math.log2(most))).frexp()
    return torch.round(fraction * 2**bits) * torch.exp2(exponent.double() - bits)


def _float4_code(t: Tensor) -> Tensor:
    """Of a value between two, the lower."""
    sizes = torch.tensor(FLOAT4, dtype=t.dtype, device=t.device)
    return torch.bucketize(t.abs().contiguous(), (sizes[1:] + sizes[:-1]) / 2) + 8 * t.signbit()


def _nearest(t: Tensor, name: str) -> Tensor:
    t = t.clamp(FORMATS[name].least, FORMATS[name].most)
    if name == "float4_e2m1":
        return torch.tensor(FLOAT4, dtype=t.dtype, device=t.device)[_float4_code(t) % 8].copysign(t)
    return t.to(torch_dtype(name)).double() if name.startswith("float8") else t.round()


def _stored(t: Tensor, codes: Codes, dtype: str) -> Tensor:
    word, bits, count = torch_dtype(dtype), FORMATS[codes.format].bits, codes.per_word(dtype)
    if word.is_floating_point:
        return t.to(word)
    if codes.format.startswith("float8"):
        t = t.to(torch_dtype(codes.format)).view(torch.uint8)
    fields = _float4_code(t) if codes.format == "float4_e2m1" else t.long()
    if codes.pack is not None and count > 1:
        fields = (fields & (2**bits - 1)).movedim(codes.pack, -1)
        fields = fields.reshape(*fields.shape[:-1], fields.size(-1) // count, count)
        fields = (fields << torch.arange(count, device=t.device) * bits).sum(-1).movedim(-1, codes.pack)
    return fields.to(INTEGER_OF_SIZE[word.itemsize]).contiguous().view(word)


def quantize(source: Tensor, codes: Codes, blocks: Dims, dtypes: dict[str, str]) -> Quantized:
    """`dtypes` are by setting: `quantize`, and if an input has them, `scale_of` and `zero_of`."""
    form, wide = FORMATS[codes.format], source.double()
    grouped = _by_block(wide, blocks)
    low, high = grouped.amin(-1).clamp(max=0), grouped.amax(-1).clamp(min=0)
    zeros = torch.full_like(low, 0 if form.least else (form.most + 1) / 2)
    if "zero_of" in dtypes:
        wanted = (high - low) / form.most
    else:
        wanted = torch.maximum(high / (form.most - zeros), low / (form.least - zeros))
    scales = _scales(wanted, codes, source.dtype, dtypes["scale_of"]) if "scale_of" in dtypes else torch.ones_like(low)
    if "zero_of" in dtypes:
        zeros = (-low / scales).round().clamp(0, form.most).abs()
    scale, zero = (_by_element(t, blocks, source.shape) for t in (scales, zeros))
    nearest = _nearest(wide / scale + zero, codes.format)
    value = (nearest - zero) * scale
    held = value.to(source.dtype).double() == value  # not so among the subnormals
    stored = _stored(nearest.where(held, zero), codes, dtypes["quantize"])
    scale_dtype = torch_dtype(dtypes.get("scale_of", "float32"))
    scales = (scales.frexp().exponent + 126 if scale_dtype == torch.uint8 else scales).to(scale_dtype)
    zeros = zeros.to(torch_dtype(dtypes.get("zero_of", "uint8")))
    return Quantized(value.where(held, 0).to(source.dtype), stored, scales, zeros)
