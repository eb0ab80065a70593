"""The variants that change shapes. Each turns a row into other rows."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from opspec.plan.shape_editor import FreeSize, ShapeEditor, broadcast
from opspec.plan.sizes import Sizes
from opspec.spec.axes import Row

HUGE = 2**31 + 2**20  # elements; enough past 2**31 that whole blocks lie beyond it
_FEW_SYMBOLS = 3


class ShapeVariant(NamedTuple):
    rows: Callable[[ShapeEditor], Iterator[Row]]
    # What else a symbol's value may become, so that an id leads back to its row. None: anything.
    moves: Callable[[int], tuple[int, ...]] | None = None


def _longer(size: int) -> int:
    return size + 1


def _shorter(size: int) -> int:
    return size - 1 if size > 1 else size


def _tail(editor: ShapeEditor) -> Iterator[Row]:
    if axes := [free for free in editor.free_sizes if not free.symbol]:
        yield editor.resized(axes, _longer)
        yield editor.resized(axes, _shorter)
    # Largest first: that is the size most likely to be cut into blocks.
    symbols = sorted((free for free in reversed(editor.free_sizes) if free.symbol), key=lambda free: -free.size)
    for rank, free in enumerate(symbols):
        yield editor.resized([free], _longer)
        if len(symbols) <= _FEW_SYMBOLS or rank < 2:
            yield editor.resized([free], _shorter)


def _empty(editor: ShapeEditor) -> Iterator[Row]:
    return (free.put(editor.row, 0) for free in editor.free_sizes)


def _scalar(editor: ShapeEditor) -> Iterator[Row]:
    if editor.free_inputs:
        yield editor.with_shapes(dict.fromkeys(editor.free_inputs, ()))


def _broadcasts(editor: ShapeEditor) -> Iterator[Row]:
    names = editor.free_inputs
    full = broadcast([editor.sizes.shapes[name] for name in names])
    if len(names) < 2 or not full:
        return
    leading, inner, last = ((*full[:axis], 1, *full[axis + 1 :]) for axis in (0, len(full) // 2, len(full) - 1))
    whole = dict.fromkeys(names, full)
    for name in names:
        for shape in (leading, inner, last, full[1:], ()):
            if shape != full:
                yield editor.with_shapes({**whole, name: shape})
    if len(full) > 1:
        yield editor.with_shapes({**whole, names[0]: last, names[1]: leading})


def _huge(editor: ShapeEditor) -> Iterator[Row]:
    sizes = editor.sizes
    if not sizes.frame.inputs:
        return
    biggest = max(sizes.frame.inputs, key=lambda name: math.prod(sizes.shapes[name]))

    def grown(free: FreeSize, size: int) -> Sizes:
        other = editor.measured(free.put(editor.row, size))
        return sizes if other is None else other

    def elements(free: FreeSize, size: int) -> int:
        return grown(free, size).largest_input()

    def leads(free: FreeSize) -> bool:
        return grown(free, HUGE).shapes[biggest][:1] != sizes.shapes[biggest][:1]

    for free in sorted(editor.free_sizes, key=leads, reverse=True):
        if (size := bisect_left(range(2 * HUGE), HUGE, key=partial(elements, free))) < 2 * HUGE:
            yield free.put(editor.row, size + 1)  # so that a whole row starts past 2**31
            return


SHAPES = {
    "tail": ShapeVariant(_tail, lambda size: (size - 1, size + 1)),
    "empty": ShapeVariant(_empty, lambda size: (0,)),
    "scalar": ShapeVariant(_scalar, lambda size: ()),
    "broadcast": ShapeVariant(_broadcasts, lambda size: ()),
    "huge": ShapeVariant(_huge),
}


def derived_shapes(editor: ShapeEditor, variant: str) -> list[Sizes]:
    found = map(editor.measured, SHAPES[variant].rows(editor))
    return [sizes for sizes in found if sizes is not None and sizes.shapes != editor.sizes.shapes]
