"""The lists of lengths in a row, and what the variants and `--shrink` make of them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

from opspec.expr.static import MAX_ITEMS
from opspec.plan.sizes import Sizes
from opspec.spec.axes import Row
from opspec.spec.expression import Expr
from opspec.spec.structures import BlockTable, Lengths, is_lengths, size_of

USUAL_CHUNKS = (16, 64)
_LONGER = 1024  # the most that `ragged` adds to the longest sequence, since a golden's time may grow with its square


class Lists:
    """Lists of one length, which describe the same sequences."""

    def __init__(self, lists: dict[str, Sequence[Any]]) -> None:
        self.lists = lists
        self.count = len(next(iter(lists.values())))
        self.lengths = [name for name, items in lists.items() if items and is_lengths(items)]  # others hold shapes

    def picked(self, row: Row, places: Iterable[int]) -> Row:
        """The row with these of its sequences. Places past either end wrap around."""
        places = list(places)
        return {**row, **{name: [row[name][at % len(row[name])] for at in places] for name in self.lists if row[name]}}

    def with_count(self, row: Row, count: int) -> Row:
        """Fewer sequences are the last ones, as `batch_invariant` needs. Sizes refuse a list that is too long."""
        return self.picked(row, range(-count, 0) if count < self.count else range(min(count, MAX_ITEMS + 1)))

    def with_lengths(self, name: str, row: Row, lengths: Sequence[int]) -> Row:
        """The other lists give way, so that one that was nowhere above this one, or nowhere below, stays so."""
        changed = dict(self.with_count(row, len(lengths)))
        for other in self.lengths:
            for order, limit in ((operator.le, min), (operator.ge, max)):
                if all(map(order, self.lists[other], self.lists[name])):
                    changed[other] = list(map(limit, changed[other], lengths))
        return changed

    def with_longest(self, name: str, row: Row, size: int) -> Row:
        lengths = [min(length, size) for length in row[name]]
        if lengths:
            lengths[list(row[name]).index(max(row[name]))] = size
        return self.with_lengths(name, row, lengths)


class Ragged:
    def __init__(self, sizes: Sizes, row: Row) -> None:
        """`row` has its constant expressions worked out."""
        self.sizes, self.row = sizes, row
        self.structures = [each.structure for each in sizes.frame.special.values() if each.structure]
        names = [name for each in self.structures if each.ragged for name in sorted(each.ragged.names)]
        for name in names:  # the list grows: a computed symbol adds those that it is computed from
            if isinstance(value := row.get(name), Expr):
                names += sorted(value.names - set(names))
        by_count: dict[int, dict[str, Sequence[Any]]] = {}
        for name in names:
            if name in sizes.symbols and isinstance(row[name], list | tuple):
                by_count.setdefault(len(row[name]), {})[name] = row[name]
        self.groups = [Lists(lists) for count, lists in by_count.items() if count]

    def free_sizes(self) -> Iterator[tuple[str, int, Callable[[Row, int], Row]]]:
        """The number of sequences and each list's longest length, with the functions that change them."""
        for group in self.groups:
            yield f"len({min(group.lists)})", group.count, group.with_count
            for name in group.lengths:
                yield f"max({name})", max(group.lists[name]), partial(group.with_longest, name)

    @cached_property
    def chunks(self) -> list[int]:
        given = [each.page_size for each in self.structures if isinstance(each, BlockTable)]
        given += [each.chunk for each in self.structures if isinstance(each, Lengths) and each.chunk]
        return sorted({size_of(size, lambda size: size.value(self.sizes)) for size in given} or USUAL_CHUNKS)

    def _edges(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        count, longest = len(lengths), max(lengths)
        for chunk in self.chunks:
            yield [chunk + 1, chunk, max(chunk - 1, 1), 2 * chunk]
        yield [0, longest, 0, lengths[-1], 0]
        yield [1, longest, 1]
        yield [1] * count
        yield [longest] * max(count, 2)
        yield [min(lengths), max(min(4 * longest, longest + _LONGER), 2 * self.chunks[-1]) + 1, min(lengths)]
        yield [sum(lengths) * (at == count // 2) for at in range(count)]

    def edges(self) -> Iterator[Row]:
        """The rows of the variant `ragged`."""
        for group in self.groups:
            for name in group.lengths:
                yield from (group.with_lengths(name, self.row, new) for new in self._edges(group.lists[name]))

    def smaller(self, cuts: Iterable[Callable[[int], int]]) -> Iterator[Row]:
        """Rows with fewer sequences, or with a shorter one."""
        for group in self.groups:
            places = range(group.count)
            some = places[:: group.count // 8 + 1]
            if group.count > 1:
                yield group.picked(self.row, places[group.count // 2 :])
                for at in some:
                    yield group.picked(self.row, [at])
                    yield group.picked(self.row, [at, at + 1])
                    yield group.picked(self.row, [other for other in places if other != at])
            for name in group.lengths if group.count <= 3 else ():
                lengths = list(group.lists[name])
                for at in (at for at in places if lengths[at] > 1):
                    for size in {min(max(cut(lengths[at]), 1), lengths[at]) for cut in cuts}:
                        yield group.with_lengths(name, self.row, [*lengths[:at], size, *lengths[at + 1 :]])

    def weight(self, sizes: Sizes) -> int:
        """How much the lists hold. Lengths can shrink while every shape stays as it is."""
        groups = self.groups
        return sum(length + 1 for group in groups for name in group.lengths for length in sizes.symbols[name])
