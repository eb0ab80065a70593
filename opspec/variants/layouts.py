"""The same values under other strides."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from torch import Tensor

# `far` is a layout whose samples are dense. `execute/checks/far.py` moves the rows apart, for further calls.
FAR = "far"
FAR_ROWS, FAR_ELEMENTS = 1024, 2**24  # at most; on a GPU each row takes a mapping of the whole tensor


class Layout(NamedTuple):
    lay: Callable[[Tensor, int], Tensor]  # the number is a turn: it picks among the forms, so that inputs differ
    fits: Callable[[tuple[int, ...]], bool]  # whether it changes an input of this shape
    twice: bool = False  # a lone input gets the next turn too
    contiguous: bool = False
    overlaps: bool = False  # elements share memory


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


def far_axes(shape: tuple[int, ...]) -> list[int]:
    """The axes whose slices can lie far apart. With fewer than three, the stride itself would not fit in 32 bits."""
    if not 0 < math.prod(shape) <= FAR_ELEMENTS:
        return []
    return [axis for axis, size in enumerate(shape[:-1]) if size >= 3 and math.prod(shape[: axis + 1]) <= FAR_ROWS]


LAYOUTS = {
    "transposed": Layout(_transposed, lambda shape: len(shape) >= 2, twice=True),
    "strided": Layout(_strided, lambda shape: max(shape, default=0) > 1),
    "padded": Layout(_padded, lambda shape: len(shape) >= 2, twice=True),
    "expanded": Layout(_expanded, lambda shape: max(shape, default=0) > 1, twice=True, overlaps=True),
    "misaligned": Layout(_misaligned, lambda shape: True, contiguous=True),
    "channels_last": Layout(_channels_last, lambda shape: len(shape) in (4, 5)),
    FAR: Layout(lambda t, turn: t, lambda shape: bool(far_axes(shape))),
}
NOT_CONTIGUOUS = frozenset(name for name, layout in LAYOUTS.items() if not layout.contiguous)
