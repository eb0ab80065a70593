"""The variants that change shapes. Each turns a row into other rows."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from opspec.plan.sizes import Sizes
from opspec.spec.axes import Row
from opspec.spec.errors import SpecError
from opspec.spec.expression import Expr
from opspec.spec.rows import COMMON, names_in

HUGE = 2**31 + 2**20  # elements; enough past 2**31 that whole blocks lie beyond it
_FEW_SYMBOLS = 3


class Knob(NamedTuple):
    """A size that may be changed: a symbol, or an axis that a row's shapes share."""

    size: int
    turn: Callable[[Row, int], Row]
    symbol: bool


def measured(sizes: Sizes, row: Row) -> Sizes | None:
    """None where the spec's expressions make no sense for an invented row."""
    with suppress(SpecError):
        return Sizes(sizes.frame, row, sizes.attrs)
    return None


def _broadcast(shapes: list[tuple[int, ...]]) -> tuple[int, ...] | None:
    rank = max(map(len, shapes), default=0)
    columns = [set(column) - {1} for column in zip(*((1,) * (rank - len(s)) + s for s in shapes), strict=True)]
    return None if any(len(column) > 1 for column in columns) else tuple(min(column, default=1) for column in columns)


def _set_symbol(name: str, row: Row, size: int) -> Row:
    return {**row, name: size}


def _set_sizes(spots: list[tuple[str, int]], row: Row, size: int) -> Row:
    changed = dict(row)
    for key, axis in spots:
        changed[key] = (*changed[key][:axis], size, *changed[key][axis + 1 :])
    return changed


class Editor:
    """A row with its constant expressions worked out, and what may be changed in it."""

    def __init__(self, sizes: Sizes) -> None:
        self.sizes, self.frame = sizes, sizes.frame
        self.keys = [key for key in sizes.row if key == COMMON or key in self.frame.inputs]
        self.own = {*sizes.row, *self.frame.tensors}
        self.row: dict[str, Any] = {**sizes.row, **{key: self._settled(key) for key in self.keys}}
        for name, value in sizes.symbols.items():
            if not self._follows(sizes.row[name]):
                self.row[name] = value
        self.literal = not any(names_in(self.row[key]) for key in self.keys)
        self.knobs = [*self._axes(), *self._symbols()]

    def _follows(self, value: Any) -> bool:
        """Whether it is computed from the row's other sizes, and so moves with them."""
        return isinstance(value, Expr) and not value.names.isdisjoint(self.own)

    def _settled(self, key: str) -> tuple[Any, ...]:
        sizes: list[Any] = []
        for size in self.sizes.row[key]:
            if isinstance(size, Expr) and not self._follows(size):
                value = size.value(self.sizes)
                sizes += map(int, value if isinstance(value, tuple) else [value])
            else:
                sizes.append(size)
        return tuple(sizes)

    def _axes(self) -> Iterator[Knob]:
        """Shapes that broadcast share their last axes. Other shapes share whichever sizes are equal."""
        full = _broadcast([self.row[key] for key in self.keys]) if self.literal else None
        groups: dict[tuple[int, int], list[tuple[str, int]]] = {}
        for key in sorted(self.keys, key=lambda key: -len(self.row[key])):
            shape = self.row[key]
            for axis, size in enumerate(shape):
                back = axis - len(shape)
                if isinstance(size, int) and (size != 1 if full is None else size == full[back]):
                    groups.setdefault((0 if full is None else back, size), []).append((key, axis))
        return (Knob(size, partial(_set_sizes, spots), False) for (_, size), spots in groups.items())

    def _symbols(self) -> Iterator[Knob]:
        used: list[str] = []
        for name in self.frame.inputs:
            used += (
                each for size in self.sizes.template(name) if isinstance(size, Expr) for each in sorted(size.names)
            )
        for name in used:  # grows: a symbol that is computed passes its role on
            if isinstance(value := self.row.get(name), Expr):
                used += sorted(value.names - set(used))
        for name in dict.fromkeys(used):
            if name in self.sizes.symbols and type(self.row[name]) is int:
                yield Knob(self.row[name], partial(_set_symbol, name), True)

    def turned(self, knobs: list[Knob], size: Callable[[int], int]) -> Row:
        row: Row = self.row
        for knob in knobs:
            row = knob.turn(row, size(knob.size))
        return row

    @property
    def free(self) -> list[str]:
        """The inputs whose rank the row decides."""
        return [name for name in self.frame.free if name in self.row or COMMON in self.row] if self.literal else []

    def with_shapes(self, shapes: Mapping[str, tuple[int, ...]]) -> Row:
        return {**{key: value for key, value in self.row.items() if key != COMMON}, **shapes}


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
    full = _broadcast([editor.sizes.shapes[name] for name in names])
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


def largest_input(sizes: Sizes) -> int:
    return max((math.prod(sizes.shapes[name]) for name in sizes.frame.inputs), default=0)


def _huge(editor: Editor) -> Iterator[Row]:
    sizes = editor.sizes
    if not sizes.frame.inputs:
        return
    biggest = max(sizes.frame.inputs, key=lambda name: math.prod(sizes.shapes[name]))

    def grown(knob: Knob, size: int) -> Sizes:
        other = measured(sizes, knob.turn(editor.row, size))
        return sizes if other is None else other

    def elements(knob: Knob, size: int) -> int:
        return largest_input(grown(knob, size))

    def leads(knob: Knob) -> bool:
        return grown(knob, HUGE).shapes[biggest][:1] != sizes.shapes[biggest][:1]

    for knob in sorted(editor.knobs, key=leads, reverse=True):
        if (size := bisect_left(range(2 * HUGE), HUGE, key=partial(elements, knob))) < 2 * HUGE:
            yield knob.turn(editor.row, size + 1)  # so that a whole row starts past 2**31
            return


_EDITS = {"tail": _tail, "empty": _empty, "scalar": _scalar, "broadcast": _broadcasts, "huge": _huge}


def invented(editor: Editor, variant: str) -> list[Sizes]:
    found = (measured(editor.sizes, row) for row in _EDITS[variant](editor))
    return [sizes for sizes in found if sizes is not None and sizes.shapes != editor.sizes.shapes]
