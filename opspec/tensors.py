"""Small things that torch lacks, for every dtype."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import torch
from torch import Tensor

INTEGER_OF_SIZE = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
CPU = torch.device("cpu")


@cache
def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def inexact(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


def is_discrete(dtype: torch.dtype) -> bool:
    """Whether neighbouring values lie too far apart for the step between them to count as a small error."""
    return not inexact(dtype) or dtype.itemsize == 1


@cache
def limits(dtype: torch.dtype) -> tuple[Any, Any]:
    """The least and greatest finite value. uint64 stops where int64 does, in which it is made."""
    if dtype == torch.bool:
        return 0, 1
    if dtype.is_floating_point:
        return torch.finfo(dtype).min, torch.finfo(dtype).max
    return torch.iinfo(dtype).min, min(torch.iinfo(dtype).max, 2**63 - 1)


def parts(t: Tensor) -> Tensor:
    """A complex tensor's real and imaginary parts along a last axis; any other tensor as it is."""
    return torch.view_as_real(t.resolve_conj()) if t.is_complex() else t


def by_parts(change: Callable[[Tensor], Tensor], t: Tensor) -> Tensor:
    return torch.view_as_complex(change(parts(t)).contiguous()) if t.is_complex() else change(t)


def bits(t: Tensor) -> Tensor:
    t = parts(t)
    integer = INTEGER_OF_SIZE[t.element_size()]
    return t if t.dtype == integer else t.view(integer)


def at_precision(dtype: torch.dtype, real: torch.dtype) -> torch.dtype:
    """`real`, or its complex twin if `dtype` is complex."""
    if not dtype.is_complex:
        return real
    return torch.complex128 if real == torch.float64 else torch.complex64


def widened(t: Tensor) -> Tensor:
    return t if t.dtype == torch.float64 else t.to(at_precision(t.dtype, torch.float64))


def computable(t: Tensor) -> Tensor:
    """The same values in a dtype for which torch has arithmetic."""
    if t.dtype.is_floating_point and t.element_size() == 1:
        return t.float()
    if t.dtype == torch.complex32:
        return t.to(torch.complex64)
    return t.long() if t.dtype in (torch.uint16, torch.uint32, torch.uint64) else t


def rounded(t: Tensor, dtype: torch.dtype) -> Tensor:
    return computable(t.to(dtype))


def same(a: Tensor, b: Tensor) -> Tensor:
    """Equal, with NaN equal to NaN."""
    if a.is_complex() and b.is_complex():
        return same(a.real, b.real) & same(a.imag, b.imag)
    return (a == b) | ((a != a) & (b != b))


def peak(t: Tensor) -> float:
    """The greatest magnitude among floats, or NaN if one is NaN. Of real ones it makes no temporary."""
    least, most = (t.abs() if t.is_complex() else t).aminmax() if t.numel() else (0.0, 0.0)
    return max(-float(least), float(most))


def ulp(size: Tensor, dtype: torch.dtype) -> Tensor:
    """The spacing of `dtype` at each of these magnitudes."""
    info = torch.finfo(dtype)
    size = size.double().nan_to_num(0.0).clamp_(info.tiny, info.max)
    return size.view(torch.int64).bitwise_and_(0x7FF << 52).view(torch.float64).mul_(info.eps)


def expands_to(t: Tensor, shape: tuple[int, ...]) -> bool:
    return t.ndim <= len(shape) and all(a in (1, b) for a, b in zip(t.shape[::-1], shape[::-1], strict=False))


def extent(shape: tuple[int, ...], strides: tuple[int, ...]) -> int:
    """How many elements lie between a view's first and its last."""
    if not math.prod(shape):
        return 0
    return 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))


def span(views: Iterable[Tensor]) -> int:
    """How many elements a storage needs to hold these views."""
    return max(int(t.storage_offset()) + extent(t.shape, t.stride()) for t in views)


def is_staged(t: Tensor, device: torch.device) -> bool:
    """Whether a copy needs no wait: CUDA takes its own copy of pageable memory before the call returns."""
    return device.type == "cuda" and t.is_cpu


def materialized(t: Tensor, device: torch.device) -> Tensor:
    """A result as the comparison needs it: on its device, with no autograd and no lazy conjugate."""
    if t.requires_grad or t.is_conj() or t.is_neg() or t.layout != torch.strided:
        t = t.detach().to_dense().resolve_conj().resolve_neg()
    return t if t.device == device else t.to(device)


def fill_view(view: Tensor, source: Tensor) -> None:
    """`copy_`, also for a view whose elements share memory."""
    if 0 in view.stride():
        once = tuple(slice(None) if stride else slice(1) for stride in view.stride())
        view, source = view[once], source[once]
    view.copy_(source, not view.is_cpu and is_staged(source, view.device))
