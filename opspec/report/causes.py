"""Which of one kernel's failures are one fault."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from opspec.report import text
from opspec.report.severity import EXTREME, is_refusal, parts, urgency
from opspec.variants.layouts import LAYOUTS, NOT_CONTIGUOUS
from opspec.verdict import DETAIL, Result, Status, without_numbers

# A fault of these kinds looks different from size to size (a short tail, or the whole output), yet is one fault.
ONE_FAULT = frozenset({"unwritten", "timeout", "shape"})
# Inputs that are one oddity to a kernel, however it goes wrong on them; each with the variants that make them.
TOPICS = {
    "empty tensors": frozenset({"empty"}),
    "tensors without axes": frozenset({"scalar"}),
    "misaligned tensors": frozenset({"misaligned"}),
    "rows that lie far apart": frozenset({"far"}),
    "non-contiguous tensors": NOT_CONTIGUOUS,
}


class Cause(NamedTuple):
    status: Status
    kind: str | None
    text: str


@dataclass
class Tally:
    """Some cases that went wrong."""

    result: Result  # the one that shows it best
    rank: tuple[Any, ...] = ()
    cases: int = 0
    new: int = 0  # those that a baseline does not excuse
    variants: set[str] = field(default_factory=set)

    def add(self, result: Result) -> None:
        self.cases += 1
        self.new += result.baseline != "known"
        self.variants.add(result.variant)
        if (rank := _rank(result)) < self.rank or not self.rank:
            self.rank, self.result = rank, result

    @classmethod
    def of(cls, some: Sequence[Tally]) -> Tally:
        """Their sum, shown by the first."""
        cases, new = sum(each.cases for each in some), sum(each.new for each in some)
        return cls(some[0].result, some[0].rank, cases, new, {variant for each in some for variant in each.variants})

    @property
    def topic(self) -> str:
        return next((name for name, made in TOPICS.items() if all(made & parts(each) for each in self.variants)), "")


Fault = dict[tuple[Cause, ...], Tally]  # the ways in which it shows, the most telling first


def faults(causes: Mapping[Cause, Tally], cases: Callable[[], Iterable[Result]]) -> list[Fault]:
    alike: dict[Cause, list[Cause]] = {}
    for cause in sorted(causes, key=lambda each: (causes[each].rank[0], -causes[each].cases, causes[each].rank)):
        shared = "" if cause.kind in ONE_FAULT else cause.text.partition(DETAIL)[0]
        alike.setdefault(cause._replace(text=shared), []).append(cause)
    found: dict[Hashable, Fault] = {}
    for key, some in alike.items():
        # Show a cause that has a detail, unless it is rare or less urgent.
        lead = causes[some[0]]
        telling = [
            each
            for each in some
            if DETAIL in each.text and causes[each].cases * 4 >= lead.cases and causes[each].rank[0] == lead.rank[0]
        ]
        tally = Tally.of([causes[each] for each in dict.fromkeys(telling + some)])
        found.setdefault(_fault(tally) or key, {})[tuple(some)] = tally
    return _with_consequences(list(found.values()), cases)


def _fault(tally: Tally) -> Hashable:
    """What the ways have in common in which one fault can show; None if this way is a fault of its own."""
    result = tally.result
    if result.status == "fail" and tally.topic:
        return tally.topic, is_refusal(result)
    wrong_output = result.kind == "mismatch" and result.severity == "high" and result.evidence
    return wrong_output.output if wrong_output else None


def _with_consequences(found: list[Fault], cases: Callable[[], Iterable[Result]]) -> list[Fault]:
    """A fault at special values is no other fault if the same calls are wrong on ordinary values too."""

    def of(severity: str) -> list[Fault]:
        leads = ((fault, next(iter(fault.values())).result) for fault in found)
        return [fault for fault, lead in leads if lead.severity == severity and not is_refusal(lead)]

    high, medium = of("high"), of("medium")
    if not (high and medium):
        return found
    calls: dict[Cause, set[int]] = {}
    for case in cases():
        if case.status == "fail":
            # A wrong tail of one or two ordinary values is often right by chance, so all tails count as one shape.
            shapes = "tail" if "tail" in parts(case.variant) else case.shapes
            call = case.dtype, shapes, case.attrs, case.config, sorted(parts(case.variant) & LAYOUTS.keys())
            calls.setdefault(cause_of(case), set()).add(hash(repr(call)))

    def calls_of(fault: Fault) -> set[int]:
        return {call for way in fault for cause in way for call in calls.get(cause, ())}

    for wider, struck in [(fault, calls_of(fault)) for fault in high]:
        for fault in medium:
            known = all(each.result.baseline == "known" for each in wider.values())
            if fault and calls_of(fault) <= struck and not (known and any(each.new for each in fault.values())):
                wider.update(fault)
                fault.clear()
    return [fault for fault in found if fault]


def _rank(result: Result) -> tuple[Any, ...]:
    """The most urgent first, and ordinary values before special ones, which may have nothing to do with the fault.

    Then small before large, but last those that can show no pattern: one element, nothing written, or the tiny
    shapes of `sizes`.
    """
    sizes = list(map(math.prod, result.shapes.values()))
    largest, evidence = max(sizes, default=0), result.evidence
    blank = result.kind == "unwritten" and evidence is not None and evidence.wrong == math.prod(evidence.shape)
    tiebreak = (result.variant != "base", result.dtype != "float32", len(result.id), result.id)
    first = urgency(result), bool(parts(result.variant) & EXTREME)
    return first, largest == 0, largest == 1, blank, "sizes" in parts(result.variant), sum(sizes), *tiebreak


def cause_of(result: Result) -> Cause:
    return Cause(result.status, result.kind, text.cut(result.cause) or gist(result.message)[1])


def gist(message: str) -> tuple[str, str]:
    """A message's first line, and what that shares with the same message about other numbers."""
    line = text.first_line(message)
    return line, _without_numbers(line)


_without_numbers = lru_cache(1024)(without_numbers)
