"""Gives a row's free sizes the values that a variant wants, or else the nearest that the spec allows."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from opspec.plan.shape_editor import ShapeEditor
from opspec.plan.sizes import Sizes

Allows = Callable[[Sizes], bool]
_BESIDE = 4  # every value this near is tried
_LARGEST_DIVISOR = 256  # that is looked for; each also gives its cofactor


class Wanted(NamedTuple):
    size: int
    least: int  # the bounds of what may stand in for it
    most: int


@lru_cache(maxsize=4096)
def _divisors(number: int) -> frozenset[int]:
    small = [each for each in range(1, min(math.isqrt(number), _LARGEST_DIVISOR) + 1) if number % each == 0]
    return frozenset([*small, *(number // each for each in small)])


def _stand_ins(wanted: Wanted, written: int, hints: frozenset[int]) -> list[int]:
    """Nearest first. A rule can be any expression, and trying every value would make listing slow.

    So these are what rules ask for: the written size plus multiples of a number that divides it, powers of two, and
    values at, beside or dividing the `hints`.
    """
    size = wanted.size
    found = {*range(size - _BESIDE, size + _BESIDE + 1), 1 << size.bit_length(), 1 << size.bit_length() >> 1}
    for step in _divisors(written) | hints:
        below = size - (size - written) % step
        found |= {below, below + step}
    for hint in hints:
        found |= {hint - 1, hint + 1, *_divisors(hint)}
    return sorted((each for each in found if wanted.least <= each <= wanted.most), key=lambda n: (abs(n - size), -n))


class Resizer:
    """One written row, and what the spec allows around it. `numbers` are those that its rules may compare with."""

    def __init__(self, editor: ShapeEditor, allows: Allows, numbers: frozenset[int]) -> None:
        self.editor, self.allows, self.numbers = editor, allows, numbers
        self.written = {free.name: free.size for free in editor.free_sizes}
        self._tried: dict[tuple[int, ...], Sizes | None] = {}

    @cached_property
    def _hints(self) -> frozenset[int]:
        sizes = self.editor.sizes
        values = *self.written.values(), *sizes.symbols.values(), *sizes.attrs.values()
        return self.numbers.union(value for value in values if type(value) is int and value > 0)

    def at(self, values: Mapping[str, int]) -> Sizes | None:
        """The row with these values for some of its free sizes, if the spec allows it."""
        key = tuple({**self.written, **values}.values())
        if key not in self._tried:
            row = self.editor.row
            for free, size in zip(self.editor.free_sizes, key, strict=True):
                row = row if size == free.size else dict(free.put(row, size))
            sizes = self.editor.measured(row)
            self._tried[key] = sizes if sizes is not None and self.allows(sizes) else None
        return self._tried[key]

    def nearest(self, wanted: Mapping[str, Wanted], start: Mapping[str, int] = {}) -> dict[str, int]:
        """The values to pass to `at`. A size that cannot move stays as it is in `start`, or as it was written."""
        exact = {**start, **{name: each.size for name, each in wanted.items()}}
        if self.at(exact) is not None:
            return exact
        values = dict(start)
        for name, each in wanted.items():
            for size in _stand_ins(each, self.written[name], self._hints):
                if self.at({**values, name: size}) is not None:
                    values[name] = size
                    break
        return values
