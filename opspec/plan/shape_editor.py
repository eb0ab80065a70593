"""The sizes of a row that may be changed, for the variants that change shapes and for `--shrink`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

from opspec.plan.ragged import Ragged
from opspec.plan.sizes import Sizes
from opspec.spec.axes import Row
from opspec.spec.errors import SpecError
from opspec.spec.expression import Expr
from opspec.spec.schema.rows import COMMON, names_in_shape


class FreeSize(NamedTuple):
    """A size that may be changed: a symbol, or an axis that a row's shapes share."""

    size: int
    put: Callable[[Row, int], Row]  # gives the row with another size here
    symbol: bool
    name: str  # tells it from the row's other free sizes, and finds it in other rows


def broadcast(shapes: list[tuple[int, ...]]) -> tuple[int, ...] | None:
    rank = max(map(len, shapes), default=0)
    columns = [set(column) - {1} for column in zip(*((1,) * (rank - len(s)) + s for s in shapes), strict=True)]
    return None if any(len(column) > 1 for column in columns) else tuple(min(column, default=1) for column in columns)


def _set_symbol(name: str, row: Row, size: int) -> Row:
    return {**row, name: size}


def _set_sizes(places: list[tuple[str, int]], row: Row, size: int) -> Row:
    changed = dict(row)
    for key, axis in places:
        changed[key] = (*changed[key][:axis], size, *changed[key][axis + 1 :])
    return changed


class ShapeEditor:
    """A row with its constant expressions worked out, and what may be changed in it."""

    def __init__(self, sizes: Sizes) -> None:
        self.sizes, self.frame = sizes, sizes.frame
        self.keys = [key for key in sizes.row if key == COMMON or key in self.frame.inputs]
        self.names = {*sizes.row, *self.frame.tensors}
        self.row: dict[str, Any] = {**sizes.row, **{key: self._evaluated(key) for key in self.keys}}
        for name, value in sizes.symbols.items():
            if not self._follows(sizes.row[name]):
                self.row[name] = value
        self.literal = not any(names_in_shape(self.row[key]) for key in self.keys)
        self.free_sizes = [*self._axes(), *self._symbols()]
        self.ragged = Ragged(sizes, self.row) if self.frame.special else None
        for name, size, put in self.ragged.free_sizes() if self.ragged else ():
            self.free_sizes.append(FreeSize(size, put, True, name))

    @cached_property
    def fixed_numbers(self) -> frozenset[tuple[str, int]]:
        """The integers of the row that are no free size, such as a block size or a `k`."""
        free = {each.name for each in self.free_sizes}
        return frozenset(
            (key, value) for key, value in self.sizes.row.items() if type(value) is int and key not in free
        )

    def _follows(self, value: Any) -> bool:
        """Whether it is computed from the row's other sizes, and so moves with them."""
        return isinstance(value, Expr) and not value.names.isdisjoint(self.names)

    def _evaluated(self, key: str) -> tuple[Any, ...]:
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
        for (back, size), places in groups.items():
            name = "{}[{}]".format(*min(places)) if full is None else f"[{back}]"
            yield FreeSize(size, partial(_set_sizes, places), False, name)

    def _symbols(self) -> Iterator[FreeSize]:
        used: list[str] = []
        for name in self.frame.inputs:
            sizes = self.sizes.template(name)
            used += (each for size in sizes if isinstance(size, Expr) for each in sorted(size.names))
        for name in used:  # the list grows: a computed symbol adds those that it is computed from
            if isinstance(value := self.row.get(name), Expr):
                used += sorted(value.names - set(used))
        for name in dict.fromkeys(used):
            if name in self.sizes.symbols and type(self.row[name]) is int:
                yield FreeSize(self.row[name], partial(_set_symbol, name), True, name)

    def resized(self, free_sizes: list[FreeSize], size: Callable[[int], int]) -> Row:
        row: Row = self.row
        for free in free_sizes:
            row = free.put(row, size(free.size))
        return row

    @property
    def free_inputs(self) -> list[str]:
        """The inputs whose rank the row decides."""
        return [name for name in self.frame.free if name in self.row or COMMON in self.row] if self.literal else []

    def with_shapes(self, shapes: Mapping[str, tuple[int, ...]]) -> Row:
        return {**{key: value for key, value in self.row.items() if key != COMMON}, **shapes}

    def measured(self, row: Row) -> Sizes | None:
        """None where the spec's expressions make no sense for a changed row."""
        with suppress(SpecError):
            return Sizes(self.frame, row, self.sizes.attrs)
        return None
