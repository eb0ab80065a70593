"""The sizes of a row that may be changed, for the variants that change shapes and for `--shrink`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from opspec.plan.sizes import Sizes
from opspec.spec.axes import Row
from opspec.spec.errors import SpecError
from opspec.spec.expression import Expr
from opspec.spec.schema.rows import COMMON, names_in
from opspec.variants.shapes import SHAPES, broadcast


class FreeSize(NamedTuple):
    """A size that may be changed: a symbol, or an axis that a row's shapes share."""

    size: int
    turn: Callable[[Row, int], Row]
    symbol: bool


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

    def _axes(self) -> Iterator[FreeSize]:
        """Shapes that broadcast share their last axes. Other shapes share whichever sizes are equal."""
        full = broadcast([self.row[key] for key in self.keys]) if self.literal else None
        groups: dict[tuple[int, int], list[tuple[str, int]]] = {}
        for key in sorted(self.keys, key=lambda key: -len(self.row[key])):
            shape = self.row[key]
            for axis, size in enumerate(shape):
                back = axis - len(shape)
                if isinstance(size, int) and (size != 1 if full is None else size == full[back]):
                    groups.setdefault((0 if full is None else back, size), []).append((key, axis))
        return (FreeSize(size, partial(_set_sizes, spots), False) for (_, size), spots in groups.items())

    def _symbols(self) -> Iterator[FreeSize]:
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
                yield FreeSize(self.row[name], partial(_set_symbol, name), True)

    def turned(self, knobs: list[FreeSize], size: Callable[[int], int]) -> Row:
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

    def measured(self, row: Row) -> Sizes | None:
        """None where the spec's expressions make no sense for an derived_shape row."""
        with suppress(SpecError):
            return Sizes(self.frame, row, self.sizes.attrs)
        return None

    def derived_shape(self, variant: str) -> list[Sizes]:
        found = map(self.measured, SHAPES[variant].rows(self))
        return [sizes for sizes in found if sizes is not None and sizes.shapes != self.sizes.shapes]
