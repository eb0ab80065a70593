"""What sets the cases that fail apart from those that pass.

Candidate conditions are made from the failing cases, and kept only if every one of those meets them. The simplest
few that no passing case meets are the answer. Cases stream through, so their number does not matter.
"""

from __future__ import annotations

import math
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from itertools import combinations
from typing import Any, NamedTuple

from opspec.report import text
from opspec.report.severity import EXTREME, parts
from opspec.variants.layouts import NOT_CONTIGUOUS
from opspec.verdict import Result

Axis = tuple[str, str]  # its sort and its name
Facts = dict[Axis, Any]  # whole numbers as they are, and all else as text

DTYPE, VARIANT, SUITE = ("case", "dtype"), ("case", "variant"), ("case", "suite")
# Of the largest input.
SIZE, LAST, FIRST, RANK = ("size", "size"), ("size", "last axis"), ("size", "first axis"), ("case", "ndim")
LOOSE = ("", "")  # the symbols that are no size of an input, and so may be that of a tile
LARGEST = ("", "input")  # the name of the largest input
SPELLINGS = {SIZE: "{}.numel()", LAST: "{}.shape[-1]", FIRST: "{}.shape[0]", RANK: "{}.ndim"}
# That a size came from one of these variants is no cause, though it may be all that the failures have in common.
SIZING = frozenset({"tail", "sizes", "many", "fuzz"})
MAX_VALUES = 256  # that are remembered for one axis
MAX_SHOWN = 8  # passing values of one axis, for each set of broken conditions
MAX_CANDIDATES = 60  # that are tried in threes


class Condition(NamedTuple):
    axes: tuple[Axis, ...]  # the first is the one that its clause describes
    holds: Callable[..., bool]  # given their values
    noun: str
    clause: str  # reads on from the noun
    cost: float  # of two that fit the data, the cheaper is the likelier cause
    others: str = ""  # an expression that holds for all other cases, if there is a plain one
    literal: bool = False  # its clause names the failing values
    needs: int = 0  # different passing values that must break it, or it is no more than a guess


class Explanation(NamedTuple):
    summary: str  # "every size that is no multiple of BLOCK, in all dtypes"; empty if the data shows nothing
    contrasts: tuple[str, ...]  # "fails with size 37 and 781; passes with size 256"
    condition: str = ""  # the summary less the dtypes, if it is the whole cause and concerns sizes
    where: str = ""  # an expression that leaves out the failures, and no case that passes


def facts(result: Result) -> Facts:
    found: Facts = {DTYPE: result.dtype, VARIANT: result.variant}
    if result.suite:
        found[SUITE] = result.suite
    if result.shapes:
        found[LARGEST], shape = max(result.shapes.items(), key=lambda item: math.prod(item[1]))
        found[SIZE], found[RANK] = math.prod(shape), len(shape)
        if shape:
            found[LAST], found[FIRST] = shape[-1], shape[0]
    for sort, values in (("symbol", result.symbols), ("attr", result.attrs), ("config", result.config)):
        for name, value in values.items():
            found[sort, name] = value if type(value) is int else text.value(value)
    if result.symbols:
        sizes = [size for shape in result.shapes.values() for size in shape]
        found[LOOSE] = frozenset(name for name, value in result.symbols.items() if value not in sizes)
    return found


class Correlation:
    """One group of failures. Call `learn` with each of them, then `compare` with every case that got a verdict."""

    def __init__(self) -> None:
        self.values: dict[Axis, set[Any]] = {}  # among the failures
        self.limits: dict[Axis, tuple[int, int]] = {}
        self.dtypes: set[str] = set()  # among all cases
        self.conditions: list[Condition] = []
        self.tests: list[tuple[tuple[Axis, ...], Callable[..., int]]] = []
        # Sets of conditions are bit masks.
        self.refuted = 0
        self.scalars = False  # whether any case has an input without axes as its largest
        self.others = 0  # cases that went wrong in another way
        self.passes: Counter[int] = Counter()  # by the conditions that they break
        self.passing: dict[int, dict[Axis, set[Any]]] = {}  # some of their values, by the same
        self.support: list[set[tuple[Any, ...]]] = []  # for each condition, a few values that break it and pass

    def learn(self, case: Facts) -> None:
        for axis, value in case.items():
            values = self.values.setdefault(axis, set())
            if value not in values:
                if len(values) < MAX_VALUES:
                    values.add(value)
                if type(value) is int:
                    low, high = self.limits.get(axis, (value, value))
                    self.limits[axis] = min(low, value), max(high, value)

    def compare(self, case: Facts, *, passed: bool, member: bool) -> None:
        self.dtypes.add(case[DTYPE])
        self.scalars |= case.get(RANK) == 0
        if not (passed or member):
            self.others += 1
            return
        if not self.tests:
            self._prepare()
        broken = 0
        for axes, test in self.tests:
            broken |= test(passed, *map(case.get, axes))
        if passed:
            self.passes[broken] += 1
            seen = self.passing.setdefault(broken, {})
            for axis, value in case.items():
                if len(values := seen.setdefault(axis, set())) < MAX_SHOWN:
                    values.add(value)
        else:
            self.refuted |= broken

    def _prepare(self) -> None:
        self.conditions = sorted(_candidates(self.values, self.limits), key=lambda c: (c.cost, c.axes, c.clause))
        self.support = [set() for _ in self.conditions]
        self.tests = [(axes, self._test(axes)) for axes in {condition.axes for condition in self.conditions}]

    def _test(self, axes: tuple[Axis, ...]) -> Callable[..., int]:
        on_axes = [(index, condition) for index, condition in enumerate(self.conditions) if condition.axes == axes]

        @lru_cache(1024)
        def test(passed: bool, *values: Any) -> int:
            broken = [i for i, condition in on_axes if not self.refuted >> i & 1 and not _meets(condition, values)]
            for index in broken:
                if passed and values[0] not in (None, 0) and len(self.support[index]) < self.conditions[index].needs:
                    self.support[index].add(values)
            return sum(1 << index for index in broken)

        return test

    def explain(self) -> Explanation:
        # Where most of the rest fail too, the few that pass are luck, and say nothing of this cause.
        chosen = self._choose() if self.others <= 4 * self.passes.total() else []
        left = self._unexplained(chosen)
        # The axis that reads best as a noun comes first, and the dtype last.
        chosen.sort(key=lambda i: (self.conditions[i].noun == "case", self.conditions[i].axes == (DTYPE,), i))
        conditions = [self.conditions[index] for index in chosen]
        summary = _sentence(conditions, every=not left)
        on_sizes = not left and any(condition.axes[0][0] in ("size", "symbol") for condition in conditions)
        whole = summary if on_sizes else "", "" if left else self._where(conditions)
        if all(condition.axes != (DTYPE,) for condition in conditions) and len(self.dtypes) > 1:
            dtypes = self.values[DTYPE]
            where = "in all dtypes" if dtypes == self.dtypes else f"only in {_some(dtypes)}"
            summary = f"{summary}, {where.removeprefix('only ')}" if summary else where
        if chosen and left:
            summary += f"; {left:,} such {'case passes' if left == 1 else 'cases pass'}"
        contrasts: dict[Axis, str] = {}
        for index, condition in zip(chosen, conditions, strict=True):
            axis = condition.axes[0]
            failing, passing = self.values[axis], self._passing(index, chosen)
            if passing and not failing & passing and (axis != VARIANT or len(passing) < 7):
                fails = "" if condition.literal else f"fails with {axis[1]} {_some(failing)}; "
                contrasts.setdefault(axis, f"{fails}passes with {axis[1]} {_some(passing)}")
        return Explanation(summary, (*contrasts.values(), *self._rivals(chosen, left)), *whole)

    def _rivals(self, chosen: list[int], left: int) -> Iterator[str]:
        """Large tensors have long rows too, and the cases may not tell which of the two matters."""
        for index in (i for i in chosen if self.conditions[i].axes == (SIZE,) and "<=" in self.conditions[i].others):
            for other, rival in enumerate(self.conditions):
                if rival.axes == (LAST,) and "<=" in rival.others and self.values[LAST] != self.values[SIZE]:
                    swapped = [other if each == index else each for each in chosen]
                    if not self.refuted >> other & 1 and self._unexplained(swapped) <= left:
                        yield f"a last axis {rival.clause} fits as well"

    def _where(self, conditions: Sequence[Condition]) -> str:
        axes, largest = {condition.axes[0] for condition in conditions}, self.values.get(LARGEST, ())
        if not all(condition.others for condition in conditions) or (axes & SPELLINGS.keys() and len(largest) != 1):
            return ""
        names = {axis: spelling.format(*largest) for axis, spelling in SPELLINGS.items() if axis in axes}
        guard = ["{}.ndim == 0".format(*largest)] if self.scalars and axes & {FIRST, LAST} else []
        return " or ".join(guard + [c.others.replace("#", names.get(c.axes[0], c.axes[0][1])) for c in conditions])

    def _passing(self, index: int, chosen: Iterable[int]) -> set[Any]:
        """The values with which a case breaks this condition alone, and passes. Only these speak for it."""
        axis, mask = self.conditions[index].axes[0], sum(1 << each for each in chosen)
        found = (seen.get(axis, ()) for broken, seen in self.passing.items() if broken & mask == 1 << index)
        return {value for values in found for value in values}

    def _supported(self, chosen: Sequence[int]) -> bool:
        needs = ((index, self.conditions[index].needs) for index in chosen if len(self.conditions[index].axes) == 1)
        return all(len(self._passing(index, chosen) - {0}) >= count for index, count in needs if count)

    def _unexplained(self, chosen: Iterable[int]) -> int:
        """How many cases meet these conditions, and pass all the same."""
        mask = sum(1 << index for index in chosen)
        return sum(count for broken, count in self.passes.items() if not broken & mask)

    def _choose(self) -> list[int]:
        # For each condition, the sorts of passing case that it rules out. Of equals, the cheapest stays.
        cheapest: dict[int, int] = {}
        for index, condition in enumerate(self.conditions):
            if not self.refuted >> index & 1 and len(self.support[index]) >= condition.needs:
                ruled_out = sum(1 << n for n, broken in enumerate(self.passes) if broken >> index & 1)
                cheapest.setdefault(ruled_out, index)
        cheapest.pop(0, None)
        everything = (1 << len(self.passes)) - 1
        complete = [
            [cheapest[ruled_out] for ruled_out in some]
            for count in (1, 2, 3)
            for some in combinations(list(cheapest)[: MAX_CANDIDATES if count > 1 else None], count)
            if reduce(operator.or_, some) == everything
        ]
        complete.sort(key=lambda some: sum(self.conditions[index].cost for index in some))
        if best_set := next(filter(self._supported, complete[:MAX_CANDIDATES]), None):
            return best_set
        # Nothing tells them apart in full: name up to two conditions, if each rules out a fair part of the rest.
        chosen: list[int] = []
        while len(chosen) < min(2, len(cheapest)):
            unused = [index for index in cheapest.values() if index not in chosen]
            best = min(unused, key=lambda i: self._unexplained([*chosen, i]) * (4 + self.conditions[i].cost))
            if self._unexplained([*chosen, best]) > self._unexplained(chosen) * 0.67 or not self._supported(
                [*chosen, best]
            ):
                break
            chosen.append(best)
        return chosen


def _meets(condition: Condition, values: tuple[Any, ...]) -> bool:
    return None not in values and condition.holds(*values)


def _candidates(seen: dict[Axis, set[Any]], limits: dict[Axis, tuple[int, int]]) -> Iterator[Condition]:
    numeric = [axis for axis in limits if all(type(value) is int for value in seen[axis])]
    loose = {("symbol", name) for names in seen.get(LOOSE, ()) for name in names}
    extreme = all(parts(variant) & EXTREME for variant in seen[VARIANT])
    for axis, values in seen.items():
        if axis in (LOOSE, LARGEST) or (axis == VARIANT and "base" in values):  # some checks run on `base` alone
            continue
        sort, name = axis
        is_size = axis in numeric and sort in ("size", "symbol")
        noun = name if sort == "size" else "case"
        tiebreak = {SIZE: 0.01, LAST: 0.02, FIRST: 0.03}.get(axis, 0)
        if len(values) <= (3 if is_size else 6):
            shown = _some(values, "or")
            clause = f"in {shown}" if axis == DTYPE else f"of {shown}" if sort == "size" else f"with {name} {shown}"
            cost = 2.4 + len(values) / 2 if is_size else 1 + len(values) / 4 + (axis in (RANK, SUITE))
            cost += 2 * (axis == VARIANT and any(parts(variant) & SIZING for variant in values))
            yield Condition((axis,), values.__contains__, noun, clause, cost + tiebreak, none_of(axis, values), True)
        if axis in numeric and (is_size or len(values) > 1):
            named = [other for other in numeric if other[0] == "config" or other in loose]
            tiles = named if is_size and axis not in loose else []
            noun, lead = (name, "that is") if sort == "size" else ("case", f"where {name} is")
            for more, holds, words, others, cost, needs in _number_tests(values, limits[axis], tiles, is_size):
                # A larger tensor holds more special values, which is no fault of its size.
                if not (sort == "size" and extreme and ("<" in others or ">" in others)):
                    axes, clause = (axis, *more), f"{lead} {words}"
                    yield Condition(axes, _on_numbers(holds), noun, clause, cost + tiebreak, others, needs=needs)
    yield Condition((VARIANT,), _has_part(NOT_CONTIGUOUS), "case", "with a non-contiguous layout", 1.4)
    for part in {part for variant in seen[VARIANT] for part in parts(variant)} - {"base"}:
        clause, cost = f"with variant {part}", 3.3 if part in SIZING else 1.3
        yield Condition((VARIANT,), _has_part(frozenset({part})), "case", clause, cost, none_of(VARIANT, {part}), True)


def none_of(axis: Axis, values: set[Any]) -> str:
    """An expression for `where`, in which `#` stands for the axis. Empty if a value has no plain spelling."""
    words = [str(value) for value in _ordered(values)]
    if not all(re.fullmatch(r"[\w.+-]+", word, re.ASCII) for word in words):
        return ""
    bare = {DTYPE: ".*", VARIANT: ""}.get(axis, r"[-\d].*|True|False|None|inf|torch\..*")
    words = [word if re.fullmatch(bare, word) else f'"{word}"' for word in words]
    return f"# != {words[0]}" if len(words) == 1 else f"# not in ({', '.join(words)})"


_NumberTest = tuple[tuple[Axis, ...], Callable[..., bool], str, str, float, int]


def _number_tests(values: set[int], limits: tuple[int, int], tiles: list[Axis], is_size: bool) -> Iterator[_NumberTest]:
    low, high = limits
    for tile in tiles:
        name = tile[1]
        yield (tile,), lambda n, tile: tile > 0 and n % tile != 0, f"no multiple of {name}", f"# % {name} == 0", 1, 1
        yield (tile,), operator.gt, f"above {name}", f"# <= {name}", 1.5, 2
        if len(values) > 1:
            yield (tile,), operator.lt, f"below {name}", f"# >= {name}", 1.9, 2
            yield (tile,), lambda n, tile: tile > 0 and n % tile == 0, f"a multiple of {name}", "", 1.9, 2
    if len(values) == 1:
        return  # one value shows no pattern
    yield (), low.__le__, f"{low} or more", f"# <= {low - 1}", 2, 2
    yield (), high.__ge__, f"{high} or less", f"# > {high}", 2.2, 3
    if is_size:
        yield (), lambda n: n & (n - 1) != 0, "no power of two", "# == next_pow2(#)", 2.3, 3
        for power in range(1, 13):
            # Where several fit, the smallest: that 4096 passes is no sign of a block of that size.
            step = 1 << power
            words = "odd" if step == 2 else f"no multiple of {step}"
            yield (), _divides(step, False), words, f"# % {step} == 0", 2.1 + power / 1e4, 3
            yield (), _divides(step, True), "even" if step == 2 else f"a multiple of {step}", "", 2.5 + power / 1e4, 3


def _divides(step: int, wanted: bool) -> Callable[[int], bool]:
    return lambda n: (n % step == 0) == wanted


def _on_numbers(holds: Callable[..., bool]) -> Callable[..., bool]:
    return lambda *values: all(type(value) is int for value in values) and holds(*values)


def _has_part(wanted: frozenset[str]) -> Callable[[str], bool]:
    return lambda variant: bool(wanted & parts(variant))


def _ordered(values: Iterable[Any]) -> list[Any]:
    return sorted(values, key=lambda v: (v, b"") if type(v) is int else (math.inf, text.natural(v)))


def _some(values: Iterable[Any], last: str = "and") -> str:
    words = [text.cut(str(value), 40) for value in _ordered(values)[:7]]
    return text.listed(words if len(words) < 7 else [*words[:5], "others"], last)


def _sentence(conditions: Sequence[Condition], every: bool) -> str:
    if not conditions:
        return ""
    first, *rest = conditions
    if every:
        opening = f"every {first.noun} {first.clause}"
    else:
        opening = f"only {first.clause}" if first.noun == "case" else f"only with a {first.noun} {first.clause}"
    return ", ".join([opening, *(c.clause if c.noun == "case" else f"with a {c.noun} {c.clause}" for c in rest)])
