"""Goldens of the catalog that are too long for an expression. Only workers import this."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor


def _wide(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def conv_transpose2d(x: Tensor, weight: Tensor, bias: Tensor, **attrs: Any) -> Tensor:
    """torch's own adds up float16 in float16 on the CPU."""
    return torch.nn.functional.conv_transpose2d(_wide(x), _wide(weight), _wide(bias), **attrs).to(x.dtype)


def _rotated(a: Tensor, b: Tensor, cos: Tensor, sin: Tensor) -> list[Tensor]:
    return [_wide(a) * cos - _wide(b) * sin, _wide(b) * cos + _wide(a) * sin]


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
    return _wide(x).abs().amax(-1, keepdim=True) / largest


def quantize_int8_per_row(x: Tensor) -> tuple[Tensor, Tensor]:
    scale = _row_scale(x, 127)
    return torch.round(x / scale).to(torch.int8), scale


def quantize_float8_per_row(x: Tensor) -> tuple[Tensor, Tensor]:
    scale = _row_scale(x, 448)
    return (x / scale).clamp(-448, 448).to(torch.float8_e4m3fn), scale
