"""An axis of a spec, such as `shapes` or `attrs`: the rows that its cases take their values from."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from opspec.spec.expression import Expr

MAX_DIMS = 64
MAX_SIZE = 2**63 - 1

Row = Mapping[str, Any]
Position = tuple[int, ...]  # an index into each factor
Shape = tuple[int | Expr, ...]


@dataclass(frozen=True)
class Axis:
    """The product of its factors, never written out. A list of rows is one factor; a mapping has one for each key."""

    factors: tuple[Sequence[Row], ...] = ()

    @property
    def size(self) -> int:
        return math.prod(map(len, self.factors))

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(name for factor in self.factors for row in factor for name in row)

    @cached_property
    def expressions(self) -> list[tuple[str, Expr]]:
        """Each with the key that it stands under."""
        return [
            (name, item)
            for factor in self.factors
            for row in factor
            for name, value in row.items()
            for item in (value if type(value) is tuple else (value,))
            if type(item) is Expr
        ]

    def row(self, position: Position) -> Row:
        if len(position) == 1:
            return self.factors[0][position[0]]
        row: dict[str, Any] = {}
        for factor, index in zip(self.factors, position, strict=True):
            row.update(factor[index])
        return row

    def positions(self) -> Iterator[Position]:
        return product(*(range(len(factor)) for factor in self.factors))

    def after(self, position: Position) -> Position:
        """The next position, and after the last the first."""
        moved = list(position)
        for place in reversed(range(len(moved))):
            moved[place] = (moved[place] + 1) % len(self.factors[place])
            if moved[place]:
                break
        return tuple(moved)

    def __iter__(self) -> Iterator[Row]:
        return map(self.row, self.positions())
