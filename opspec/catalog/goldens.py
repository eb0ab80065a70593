"""Goldens of the catalog that are too long for an expression. Only workers import this."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor


def wide(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def sequences(cu_seqlens: Tensor) -> list[slice]:
    return [slice(start, end) for start, end in pairwise(cu_seqlens.tolist())]


def conv_transpose2d(x: Tensor, weight: Tensor, bias: Tensor, **attrs: Any) -> Tensor:
    """torch's own adds up float16 in float16 on the CPU."""
    return torch.nn.functional.conv_transpose2d(wide(x), wide(weight), wide(bias), **attrs).to(x.dtype)


def _rotated(a: Tensor, b: Tensor, cos: Tensor, sin: Tensor) -> list[Tensor]:
    return [wide(a) * cos - wide(b) * sin, wide(b) * cos + wide(a) * sin]


def rotate_halves(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    half = x.size(-1) // 2
    return torch.cat(_rotated(x[..., :half], x[..., half:], cos, sin), -1).to(x.dtype)


def rotate_neighbours(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    return torch.stack(_rotated(x[..., ::2], x[..., 1::2], cos, sin), -1).flatten(-2).to(x.dtype)


def rotate_query_and_key(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    half = q.size(-1) // 2
    cos, sin = cos[:, None, :, :half], sin[:, None, :, :half]
    return rotate_halves(q, cos, sin), rotate_halves(k, cos, sin)


def add_rms_norm(x: Tensor, residual: Tensor, weight: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    total = x + residual
    return torch.nn.functional.rms_norm(total, total.shape[-1:], weight, eps), total


def _row_scale(x: Tensor, largest: int) -> Tensor:
    return wide(x).abs().amax(-1, keepdim=True) / largest


def quantize_int8_per_row(x: Tensor) -> tuple[Tensor, Tensor]:
    scale = _row_scale(x, 127)
    return torch.round(x / scale).to(torch.int8), scale


def quantize_float8_per_row(x: Tensor) -> tuple[Tensor, Tensor]:
    scale = _row_scale(x, 448)
    return (x / scale).clamp(-448, 448).to(torch.float8_e4m3fn), scale


def quantize_mxfp4(x: Tensor) -> tuple[Tensor, Tensor]:
    """The OCP rule: a block's scale is the power of two that puts its largest magnitude in [4, 8)."""
    blocks = wide(x).unflatten(-1, (-1, 32))
    exponent = blocks.abs().amax(-1, keepdim=True).clamp(min=2.0**-125).frexp().exponent - 3
    size = torch.ldexp(blocks.abs(), -exponent)
    # Codes 0 to 7 stand for 0, 0.5, 1, 1.5, 2, 3, 4 and 6.
    code = torch.where(size < 2, size * 2, torch.where(size < 4, size + 2, size / 2 + 4)).round().clamp(max=7)
    nibbles = (code.to(torch.uint8) + 8 * blocks.signbit().to(torch.uint8)).flatten(-2)
    return nibbles[..., ::2] + 16 * nibbles[..., 1::2], (exponent + 127).squeeze(-1).to(torch.uint8)


def block_scaled_mm(a: Tensor, b: Tensor, a_scale: Tensor, b_scale: Tensor, block_size: list[int]) -> Tensor:
    (rows, depth), (n, k) = block_size, b.shape
    a_scale = a_scale.repeat_interleave(depth, 1)[:, :k]
    b_scale = b_scale.repeat_interleave(rows, 0)[:n].repeat_interleave(depth, 1)[:, :k]
    return ((a.float() * a_scale) @ (b.float() * b_scale).T).to(torch.bfloat16)


def w4a16_mm(x: Tensor, qweight: Tensor, scales: Tensor, group_size: int) -> Tensor:
    shifts = torch.arange(0, 32, 4, device=x.device)[:, None]
    weight = ((qweight[:, None] >> shifts) & 15).flatten(0, 1) - 8
    return x @ (weight * scales.repeat_interleave(group_size, 0))


def fused_linear_cross_entropy(x: Tensor, weight: Tensor, target: Tensor, bias: Tensor, **attrs: Any) -> Tensor:
    """The logits are in the dtype of the inputs, as kernels store them."""
    return torch.nn.functional.cross_entropy(wide(torch.nn.functional.linear(x, weight, bias)), target, **attrs)


def adamw_step(
    params: list[Tensor],
    grads: list[Tensor],
    exp_avgs: list[Tensor],
    exp_avg_sqs: list[Tensor],
    step: int,
    lr: float,
    betas: list[float],
    eps: float,
    weight_decay: float,
) -> None:
    beta1, beta2 = betas
    for param, grad, exp_avg, exp_avg_sq in zip(params, grads, exp_avgs, exp_avg_sqs, strict=True):
        mean = wide(exp_avg) * beta1 + wide(grad) * (1 - beta1)
        square = wide(exp_avg_sq) * beta2 + wide(grad).square() * (1 - beta2)
        update = mean / (1 - beta1**step) / ((square / (1 - beta2**step)).sqrt() + eps)
        param.copy_(wide(param) * (1 - lr * weight_decay) - update * lr)
        exp_avg.copy_(mean)
        exp_avg_sq.copy_(square)


def top_p_sampling(probs: Tensor, top_p: float) -> Tensor:
    """A token stays if those before it, in descending order, add up to less than `top_p`."""
    ordered, tokens = wide(probs).sort(descending=True)
    kept = ordered.masked_fill(ordered.cumsum(-1) - ordered >= top_p, 0)
    return tokens.gather(-1, torch.multinomial(kept, 1)).squeeze(-1)
