"""The same values under other strides."""

from __future__ import annotations

from collections.abc import Callable

from torch import Tensor


def _ordered(t: Tensor, order: list[int]) -> Tensor:
    """Dense, with the axes lying in memory in this order."""
    return t.permute(order).contiguous().permute([order.index(axis) for axis in range(t.ndim)])


def _transposed(t: Tensor, turn: int) -> Tensor:
    if t.ndim < 2:
        return t
    axes = list(range(t.ndim))
    first = (t.ndim - 2 - turn) % (t.ndim - 1)
    axes[first : first + 2] = first + 1, first
    return _ordered(t, axes)


def _channels_last(t: Tensor, turn: int) -> Tensor:
    return _ordered(t, [0, *range(2, t.ndim), 1]) if t.ndim in (4, 5) else t


def _strided(t: Tensor, turn: int) -> Tensor:
    if t.ndim == 0:
        return t
    step = 2 + turn % 2
    return t.new_empty(*t.shape[:-1], t.shape[-1] * step)[..., ::step].copy_(t)


def _padded(t: Tensor, turn: int) -> Tensor:
    if t.ndim < 2:
        return t
    # Rows keep their alignment on the first turn, and lose it on the next.
    return t.new_empty(*t.shape[:-1], t.shape[-1] + (16, 3, 8)[turn % 3])[..., : t.shape[-1]].copy_(t)


def _expanded(t: Tensor, turn: int) -> Tensor:
    axes = [axis for axis, size in enumerate(t.shape) if size > 1]
    return t.narrow(axes[-(turn % 2)], 0, 1).contiguous().expand(t.shape) if axes else t


def _misaligned(t: Tensor, turn: int) -> Tensor:
    return t.new_empty(t.numel() + 1)[1:].view(t.shape).copy_(t)


# `turn` picks among a layout's forms, so that inputs differ from each other.
LAYOUTS: dict[str, Callable[[Tensor, int], Tensor]] = {
    "transposed": _transposed,
    "strided": _strided,
    "padded": _padded,
    "expanded": _expanded,
    "misaligned": _misaligned,
    "channels_last": _channels_last,
}
