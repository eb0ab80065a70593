"""The results of a run: totals in memory, and the cases themselves in a spool."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from opspec.report import text
from opspec.report.causes import Cause, Tally, cause_of, faults, gist
from opspec.report.severity import counts, severity_of, urgency
from opspec.report.spool import Spool
from opspec.verdict import BAD, NOT_FINITE, STATUSES, Baseline, Result, Severity, Status

# Texts may differ from case to case without end; past these counts they share one entry.
MAX_CAUSES = 200  # for each kernel
MAX_REMARKS = 1000
OTHERS = "(others)"


@dataclass
class DtypeTotals:
    """The cases of one kernel in one dtype."""

    counts: dict[Status, int] = field(default_factory=lambda: dict.fromkeys(STATUSES, 0))
    ulps: float | None = None
    resolution: float = 0.0  # the coarsest; 0 if no case has one
    seconds: float = 0.0
    judged: int = 0
    unjudged: int = 0


@dataclass(eq=False)
class Row:
    """All the cases of one op and kernel."""

    op: str
    kernel: str
    dtypes: dict[str, DtypeTotals] = field(default_factory=dict)
    causes: dict[Cause, Tally] = field(default_factory=dict)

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
    new: int  # of the cases, those that a baseline does not excuse
    result: Result  # the smallest of the worst that shows the fault
    variants: set[str]
    topic: str
    also: tuple[Tally, ...]  # the other ways in which the fault shows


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
        self.standing: Counter[tuple[Severity | None, Baseline | None]] = Counter()  # failures, and fixed cases
        self._rows: dict[tuple[str, str], Row] = {}
        self._remarks: dict[str, dict[str, Remark]] = {"skip": {}, "xfail": {}, "note": {}}
        self._annotations: dict[str, dict[str, Any]] = {}
        self._spool = Spool()
        for result in results:
            self.add(result)

    def add(self, result: Result) -> None:
        status = result.status
        if status == "fail" or result.baseline or result.severity:
            # A pass on empty tensors may have become a skip since it was compared with the baseline.
            baseline = result.baseline if status == ("pass" if result.baseline == "fixed" else "fail") else None
            result = result._replace(severity=severity_of(result), baseline=baseline)
            self.standing[result.severity, baseline] += 1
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
        row.causes.setdefault(cause, Tally(result)).add(result)

    def _add_remark(self, topic: str, message: str, row: Row) -> None:
        remarks = self._remarks[topic]
        line, key = gist(message)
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
        """What is `fail`, `error` or `xpass`, by kernel and fault. Each kernel's worst group comes first."""
        if row is None:
            return [group for row in self.rows for group in self.groups(row)]
        groups = []
        for ways in faults(row.causes, lambda: self.of(row)):
            whole, (first, *also) = Tally.of(list(ways.values())), ways.values()
            causes, result = frozenset(cause for each in ways for cause in each), self._annotated(first.result)
            figures = whole.cases, whole.new, result, whole.variants, whole.topic
            groups.append(FailureGroup(row, causes, *figures, tuple(also)))
        return sorted(groups, key=lambda group: (urgency(group.result), -group.cases))

    def remarks(self, topic: str) -> list[Remark]:
        """Those of "skip", "xfail" or "note", the most common first."""
        return sorted(self._remarks[topic].values(), key=lambda remark: (-remark.cases, remark.text))

    def rerun(self, result: Result) -> str:
        """The shell command that runs this case alone."""
        return text.command(["opspec", *result.source, "--case", result.id, *map(str, self.run.get("rerun", ()))])

    @property
    def fail_on(self) -> Severity | None:
        severity: Severity | None = self.run.get("fail_on")
        return severity

    @property
    def against_baseline(self) -> Counter[Baseline]:
        found: Counter[Baseline] = Counter()
        for (_, baseline), number in self.standing.items():
            found.update({baseline: number} if baseline else {})
        return found

    @property
    def excused(self) -> int:
        """How many failures do not fail the run."""
        return sum(
            number
            for (severity, baseline), number in self.standing.items()
            if severity and (baseline == "known" or not counts(severity, self.fail_on))
        )

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return 130
        if self.problems or sum(self.summary[status] for status in BAD) > self.excused:
            return 1
        if len(self) == self.summary["skip"]:
            return 5
        return 1 if self.no_cases(fails=True) else 0

    def no_cases(self, fails: bool) -> list[str]:
        """A line for each spec or kernel that `where` has left without cases."""
        return [each["message"] for each in self.run.get("no_cases", ()) if each["fails"] == fails]


def worst_error(result: Result) -> float | None:
    """`ulps` counts finite errors only, and 0 beside an output full of NaN would read as right."""
    unbounded = result.evidence and dict(result.evidence.histogram).get(NOT_FINITE)
    return math.inf if result.ulps != result.ulps or (unbounded and result.ulps == 0) else result.ulps
