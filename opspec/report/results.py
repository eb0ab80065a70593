"""The results of a run: totals in memory, and the cases themselves in a spool."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from opspec.report import text
from opspec.report.spool import Spool
from opspec.verdict import BAD, DETAIL, NOT_FINITE, STATUSES, Result, Status, without_numbers

# Texts may differ from case to case without end; past these counts they share one entry.
MAX_CAUSES = 200  # for each kernel
MAX_REMARKS = 1000
OTHERS = "(others)"
# A fault of these kinds looks different from size to size (a short tail, or the whole output), yet is one fault.
ONE_FAULT = frozenset({"unwritten", "timeout"})


@dataclass
class DtypeTotals:
    """The cases of one kernel in one dtype."""

    counts: dict[Status, int] = field(default_factory=lambda: dict.fromkeys(STATUSES, 0))
    ulps: float | None = None
    resolution: float = 0.0  # the coarsest; 0 if no case has one
    seconds: float = 0.0
    judged: int = 0
    unjudged: int = 0


class Cause(NamedTuple):
    status: Status
    kind: str | None
    text: str


@dataclass(eq=False)
class Row:
    """All the cases of one op and kernel."""

    op: str
    kernel: str
    dtypes: dict[str, DtypeTotals] = field(default_factory=dict)
    causes: Counter[Cause] = field(default_factory=Counter)
    smallest: dict[Cause, tuple[tuple[Any, ...], Result]] = field(default_factory=dict)  # with its rank

    @property
    def name(self) -> str:
        return f"{self.op}/{self.kernel}"

    def count(self, *statuses: Status) -> int:
        return sum(cell.counts[status] for cell in self.dtypes.values() for status in statuses or STATUSES)


class FailureGroup(NamedTuple):
    """The cases of one kernel that went wrong in one way."""

    row: Row
    causes: frozenset[Cause]
    cases: int
    result: Result  # the smallest that shows the fault (of the most common cause, if there are several)


@dataclass
class Remark:
    """A reason for skipping or for expecting a failure, or a note, and the cases that have it."""

    text: str
    cases: int = 0
    varies: bool = False  # in its numbers; `text` is then an example
    rows: set[str] = field(default_factory=set)


class Results:
    """Results in any number. They are iterated by op, kernel and id, whatever order they came in."""

    def __init__(self, results: Iterable[Result] = ()) -> None:
        self.environment: dict[str, Any] = {}
        self.run: dict[str, Any] = {}  # seed, device, shard, and "rerun": more words for a rerun command
        self.interrupted = False
        self.problems: list[str] = []  # why these are not the results of one whole run
        self.summary: dict[Status, int] = dict.fromkeys(STATUSES, 0)
        self._rows: dict[tuple[str, str], Row] = {}
        self._remarks: dict[str, dict[str, Remark]] = {"skip": {}, "xfail": {}, "note": {}}
        self._annotations: dict[str, dict[str, Any]] = {}
        self._spool = Spool()
        for result in results:
            self.add(result)

    def add(self, result: Result) -> None:
        status = result.status
        row = self._rows.get((result.op, result.kernel))
        if row is None:
            row = self._rows[result.op, result.kernel] = Row(result.op, result.kernel)
        cell = row.dtypes.get(result.dtype) or row.dtypes.setdefault(result.dtype, DtypeTotals())
        self._spool.add(row, result)
        self.summary[status] += 1
        cell.counts[status] += 1
        cell.seconds += result.seconds
        cell.judged += result.judged
        cell.unjudged += result.unjudged
        if status != "xfail" and (error := worst_error(result)) is not None:
            cell.ulps = max(cell.ulps or 0.0, error)
        cell.resolution = max(cell.resolution, result.resolution or 0.0)
        if status in BAD:
            self._add_failure(row, result)
        elif status != "pass":
            self._add_remark(status, result.message, row)
        for note in result.notes:
            self._add_remark("note", note, row)

    def _add_failure(self, row: Row, result: Result) -> None:
        cause = cause_of(result)
        if cause not in row.causes and len(row.causes) >= MAX_CAUSES:
            cause = cause._replace(text=OTHERS)
        row.causes[cause] += 1
        rank = _rank(result)
        if cause not in row.smallest or rank < row.smallest[cause][0]:
            row.smallest[cause] = (rank, result)

    def _add_remark(self, topic: str, message: str, row: Row) -> None:
        remarks = self._remarks[topic]
        line, key = _gist(message)
        if key not in remarks:
            if len(remarks) >= MAX_REMARKS:
                line = key = OTHERS
            remarks.setdefault(key, Remark(line))
        remark = remarks[key]
        remark.cases += 1
        remark.rows.add(row.name)
        if line != remark.text:
            remark.text, remark.varies = min(line, remark.text), True

    def annotate(self, id: str, extra: Mapping[str, Any]) -> None:
        """Add to the `extra` of the result with this id."""
        self._annotations.setdefault(id, {}).update(extra)

    def __len__(self) -> int:
        return sum(self.summary.values())

    def __iter__(self) -> Iterator[Result]:
        for row in self.rows:
            yield from self.of(row)

    def of(self, row: Row) -> Iterator[Result]:
        return map(self._annotated, self._spool.read(row))

    def _annotated(self, result: Result) -> Result:
        if result.id in self._annotations:
            return result._replace(extra={**(result.extra or {}), **self._annotations[result.id]})
        return result

    @property
    def rows(self) -> list[Row]:
        return sorted(self._rows.values(), key=lambda row: (text.natural(row.op), text.natural(row.kernel), row.name))

    def groups(self, row: Row | None = None) -> list[FailureGroup]:
        """What is `fail`, `error` or `xpass`, by kernel and cause. Each kernel's biggest group comes first."""
        if row is None:
            return [group for row in self.rows for group in self.groups(row)]
        faults: dict[Cause, list[Cause]] = {}
        for cause in sorted(row.causes, key=lambda cause: (-row.causes[cause], row.smallest[cause][0])):
            shared = "" if cause.kind in ONE_FAULT else cause.text.partition(DETAIL)[0]
            faults.setdefault(cause._replace(text=shared), []).append(cause)
        groups = []
        for causes in faults.values():
            # Show a cause that has a detail, unless it is rare.
            telling = [each for each in causes if DETAIL in each.text and row.causes[each] * 4 >= row.causes[causes[0]]]
            result = self._annotated(row.smallest[(telling or causes)[0]][1])
            groups.append(FailureGroup(row, frozenset(causes), sum(row.causes[cause] for cause in causes), result))
        return sorted(groups, key=lambda group: -group.cases)

    def remarks(self, topic: str) -> list[Remark]:
        """Those of "skip", "xfail" or "note", the most common first."""
        return sorted(self._remarks[topic].values(), key=lambda remark: (-remark.cases, remark.text))

    def rerun(self, result: Result) -> str:
        """The shell command that runs this case alone."""
        return text.command(["opspec", *result.source, "--case", result.id, *map(str, self.run.get("rerun", ()))])

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return 130
        if self.problems or any(self.summary[status] for status in BAD):
            return 1
        if not (self.summary["pass"] or self.summary["xfail"]):
            return 5
        return 1 if self.no_cases(fails=True) else 0

    def no_cases(self, fails: bool) -> list[str]:
        """A line for each spec or kernel that `where` has left without cases."""
        return [each["message"] for each in self.run.get("no_cases", ()) if each["fails"] == fails]


def worst_error(result: Result) -> float | None:
    """`ulps` counts finite errors only, and 0 beside an output full of NaN would read as right."""
    unbounded = result.evidence and dict(result.evidence.histogram).get(NOT_FINITE)
    return math.inf if result.ulps != result.ulps or (unbounded and result.ulps == 0) else result.ulps


def _rank(result: Result) -> tuple[Any, ...]:
    """Small before large, but last of all those that can show no pattern: one element, or nothing written."""
    sizes = list(map(math.prod, result.shapes.values()))
    largest, evidence = max(sizes, default=0), result.evidence
    blank = result.kind == "unwritten" and evidence is not None and evidence.wrong == math.prod(evidence.shape)
    tiebreak = (result.variant != "base", result.dtype != "float32", len(result.id), result.id)
    return largest == 0, largest == 1, blank, sum(sizes), *tiebreak


def cause_of(result: Result) -> Cause:
    return Cause(result.status, result.kind, text.cut(result.cause) or _gist(result.message)[1])


def _gist(message: str) -> tuple[str, str]:
    """A message's first line, and what that shares with the same message about other numbers."""
    line = text.first_line(message)
    return line, _without_numbers(line)


_without_numbers = lru_cache(1024)(without_numbers)
