"""The variants that change shapes. Each turns a row into other rows."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from opspec.plan.shape_editor import Editor, FreeSize
    from opspec.plan.sizes import Sizes
    from opspec.spec.axes import Row

HUGE = 2**31 + 2**20  # elements; enough past 2**31 that whole blocks lie beyond it
_FEW_SYMBOLS = 3


class Reshaping(NamedTuple):
    rows: Callable[[Editor], Iterator[Row]]
    groups: tuple[str, ...]  # those that have it; with none, it runs only by name
    # What else a symbol's value may become, so that an id leads back to its row. None: anything.
    moves: Callable[[int], tuple[int, ...]] | None = None


def broadcast(shapes: list[tuple[int, ...]]) -> tuple[int, ...] | None:
    rank = max(map(len, shapes), default=0)
    columns = [set(column) - {1} for column in zip(*((1,) * (rank - len(s)) + s for s in shapes), strict=True)]
    return None if any(len(column) > 1 for column in columns) else tuple(min(column, default=1) for column in columns)


def _longer(size: int) -> int:
    return size + 1


def _shorter(size: int) -> int:
    return size - 1 if size > 1 else size


def _tail(editor: Editor) -> Iterator[Row]:
    if axes := [knob for knob in editor.knobs if not knob.symbol]:
        yield editor.turned(axes, _longer)
        yield editor.turned(axes, _shorter)
    # Largest first: that is the size most likely to be cut into blocks.
    symbols = sorted((knob for knob in reversed(editor.knobs) if knob.symbol), key=lambda knob: -knob.size)
    for rank, knob in enumerate(symbols):
        yield editor.turned([knob], _longer)
        if len(symbols) <= _FEW_SYMBOLS or rank < 2:
            yield editor.turned([knob], _shorter)


def _empty(editor: Editor) -> Iterator[Row]:
    return (knob.turn(editor.row, 0) for knob in editor.knobs)


def _scalar(editor: Editor) -> Iterator[Row]:
    if editor.free:
        yield editor.with_shapes(dict.fromkeys(editor.free, ()))


def _broadcasts(editor: Editor) -> Iterator[Row]:
    names = editor.free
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


def _huge(editor: Editor) -> Iterator[Row]:
    sizes = editor.sizes
    if not sizes.frame.inputs:
        return
    biggest = max(sizes.frame.inputs, key=lambda name: math.prod(sizes.shapes[name]))

    def grown(knob: FreeSize, size: int) -> Sizes:
        other = editor.measured(knob.turn(editor.row, size))
        return sizes if other is None else other

    def elements(knob: FreeSize, size: int) -> int:
        return grown(knob, size).largest_input()

    def leads(knob: FreeSize) -> bool:
        return grown(knob, HUGE).shapes[biggest][:1] != sizes.shapes[biggest][:1]

    for knob in sorted(editor.knobs, key=leads, reverse=True):
        if (size := bisect_left(range(2 * HUGE), HUGE, key=partial(elements, knob))) < 2 * HUGE:
            yield knob.turn(editor.row, size + 1)  # so that a whole row starts past 2**31
            return


SHAPES = {
    "tail": Reshaping(_tail, ("edges", "all"), lambda size: (size - 1, size + 1)),
    "empty": Reshaping(_empty, ("edges", "all"), lambda size: (0,)),
    "scalar": Reshaping(_scalar, ("edges", "all"), lambda size: ()),
    "broadcast": Reshaping(_broadcasts, ("all",), lambda size: ()),
    "huge": Reshaping(_huge, ()),
}
