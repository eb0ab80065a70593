"""What a spec's rows say of each free size, for the variants that look at all rows together and for the fuzzer."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from opspec.plan import ids
from opspec.plan.grid import Grid, segment
from opspec.plan.nearest import Allows, Resizer
from opspec.plan.shape_editor import ShapeEditor
from opspec.plan.sizes import Frame, Sizes
from opspec.spec.axes import Position, Row
from opspec.spec.errors import SpecError

_LEAST_REACH = 257


def elements(sizes: Sizes) -> int:
    return sum(math.prod(sizes.shapes[name]) for name in sizes.frame.inputs)


class WrittenSizes:
    """Of one spec at one row of `dtypes`. Nothing here depends on the order in which rows or attrs are written."""

    def __init__(self, grid: Grid, frame: Frame) -> None:
        self.grid, self.frame = grid, frame
        spec = grid.spec
        self._attrs = [sorted((segment(row), at) for at, row in enumerate(rows)) for rows in spec.attrs.factors]
        attrs = spec.attrs.row(tuple(choices[0][1] for choices in self._attrs))
        self.texts: set[str] = set()
        self.values: dict[str, set[int]] = defaultdict(set)  # by the name of a free size
        # A row's other numbers may be right only up to its sizes, as a block that must cover an axis is.
        self.largest_beside: dict[object, Counter[str]] = defaultdict(Counter)  # by those numbers
        rows = []
        for position in spec.shapes.positions():
            with suppress(SpecError):  # the row's own cases report it
                sizes = grid.sizes(frame, position, attrs)
                editor = ShapeEditor(sizes)
                free_sizes, largest = editor.free_sizes, self.largest_beside[editor.fixed_numbers]
                self.texts.add(sizes.text)
                for free in free_sizes:
                    self.values[free.name].add(free.size)
                    largest[free.name] = max(largest[free.name], free.size)
                if count := elements(sizes):
                    rows.append((count, sizes.text + segment(sizes.attrs), position, {f.name for f in free_sizes}))
        rows.sort(key=lambda row: row[:2])
        self.rows = [(position, names) for _, _, position, names in rows]  # those with data, smallest first
        self.most_elements = rows[-1][0] if rows else 0
        self.largest = {name: max(values) for name, values in sorted(self.values.items()) if max(values)}

    def attrs_in_turn(self, text: str) -> Position:
        """The row of `attrs` that a text falls to."""
        return tuple(choices[ids.turn(text + choices[0][0], len(choices))][1] for choices in self._attrs)

    def reach(self, name: str) -> int:
        """How far `--deep` and the fuzzer take a free size."""
        return max(2 * self.largest[name] + 1, _LEAST_REACH)


class StartingRows:
    """The written rows that the spec allows at one row of `attrs`. New shapes are made by changing them."""

    def __init__(self, written: WrittenSizes, attrs: Row, allows: Allows) -> None:
        self.written, self.attrs, self.allows = written, attrs, allows
        self._made: dict[Position, Resizer | None] = {}

    def get(self, position: Position) -> Resizer | None:
        if position not in self._made:
            grid, self._made[position] = self.written.grid, None
            with suppress(SpecError):
                if self.allows(sizes := grid.sizes(self.written.frame, position, self.attrs)):
                    self._made[position] = Resizer(ShapeEditor(sizes), self.allows, grid.numbers)
        return self._made[position]

    def having(self, names: Iterable[str] = (), largest_first: bool = False) -> Iterator[Resizer]:
        """Those with all of these free sizes, smallest first."""
        needed, rows = set(names), self.written.rows
        for position, own in reversed(rows) if largest_first else rows:
            if needed <= own and (resizer := self.get(position)) and needed <= resizer.written.keys():
                yield resizer
