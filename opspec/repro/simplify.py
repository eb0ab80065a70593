"""A example's inputs: cut from a larger sample, made simpler, and put into words."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from opspec.inputs.generate import Edit, make_inputs
from opspec.inputs.sample_specs import SampleSpec
from opspec.inputs.sampler import Sampler
from opspec.repro.example import Change, Example
from opspec.tensors import bits, computable, leaves, parts, rounded

FEW, LISTED = 16, 64  # elements: up to the first a tensor is always listed, and past the second never
EXCEPTIONS = 4  # to its commonest value, that a summary names


def editor(example: Example, sample_spec: SampleSpec, seed: int, device: torch.device) -> Edit:
    whole: dict[str, Tensor] = {}

    def keep(source: Sampler, t: Tensor) -> Tensor:
        whole[source.name] = t.clone()
        return t

    def edit(source: Sampler, t: Tensor) -> Tensor:
        changes = [change for change in example.changes if change.name == source.name]
        if not t.numel() or not (changes or example.origin):
            return t
        if example.origin:
            if not whole:
                state = source.generator.get_state()
                make_inputs(example.origin, sample_spec, seed, device, keep)
                source.generator.set_state(state)
            corner = example.corners[source.name]
            t.copy_(whole[source.name][tuple(slice(at, at + size) for at, size in zip(corner, t.shape, strict=True))])
        for part in parts(t).view(t.numel(), -1).unbind(1):  # real, imaginary
            for change in changes:
                part[change.start : change.stop] = _simpler(part[change.start : change.stop], change, source)
            if source.domain or source.nonzero:  # a domain may follow the sizes, as an index's does
                aside = replace(source, generator=torch.Generator(source.generator.device))
                part.copy_(aside.confined(part.to(source.work).clamp(*source.bounds())))
            changes = [change._replace(number=0) if change.how == "set" else change for change in changes]
        return t

    return edit


def _simpler(values: Tensor, change: Change, source: Sampler) -> Tensor:
    if change.how == "set":
        low, high = source.bounds()
        return source.tensor(min(max(change.number, low), high)).to(values.dtype)
    if not source.floating:
        return values.clone()
    if change.how == "whole":
        return computable(values).round().to(values.dtype)
    return source.tensor([float(f"{x:.{change.number}g}") for x in computable(values).tolist()]).to(values.dtype)


def _number(value: Any, dtype: torch.dtype) -> str:
    """The fewest digits that give this very value."""
    if isinstance(value, complex):
        return str(complex(*(float(_number(part, dtype.to_real())) for part in (value.real, value.imag)))).strip("()")
    if not isinstance(value, float):
        return str(value)
    guesses = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    near = next((x for x in guesses if rounded(torch.tensor(x, dtype=torch.float64), dtype).item() == value), value)
    return repr(near).removesuffix(".0")


def _nested(items: Any, dtype: torch.dtype) -> str:
    return (
        f"[{', '.join(_nested(item, dtype) for item in items)}]" if isinstance(items, list) else _number(items, dtype)
    )


def _tensor(t: Tensor) -> str:
    values = computable(t.detach().to_dense().cpu())
    if t.numel() <= FEW:
        return _nested(values.tolist(), t.dtype)
    flat = values.flatten()
    words = bits(flat.contiguous()).view(len(flat), -1)
    usual = words.mode(0).values
    odd = (words != usual).any(1)
    if int(odd.sum()) > EXCEPTIONS:
        start = f"{_nested(flat[:FEW].tolist(), t.dtype)[:-1]}, ...], {t.numel():,} values"
        return _nested(values.tolist(), t.dtype) if t.numel() <= LISTED else start
    places = odd.view(t.shape).nonzero().tolist()
    but = ", ".join(f"{_number(values[tuple(place)].item(), t.dtype)} at {place}" for place in places)
    return f"all {_number(flat[~odd][0].item(), t.dtype)}" + (f", but {but}" if but else "")


def shown(value: Any) -> str:
    if not isinstance(value, Tensor):
        return f"[{', '.join(map(shown, value))}]" if any(leaves(value)) else repr(value)[:200]
    if value.layout != torch.strided or (value.is_contiguous() and not value.storage_offset()):
        return _tensor(value)
    offset = f", storage offset {value.storage_offset()}" if value.storage_offset() else ""
    return f"{_tensor(value)} (strides {list(value.stride())}{offset})"
