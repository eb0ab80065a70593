"""Which cases of a run are to be timed, and what has become of them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path

from opspec.bench.record import KEY, VERSION, Timing, timing_of
from opspec.plan.case import CaseGroup
from opspec.plan.selection import Selection
from opspec.report import text
from opspec.report.results import Results
from opspec.verdict import BAD, Result


def _kernel(result: Result) -> Hashable:
    """A kernel with one config, in all suites and dtypes."""
    return result.source, result.op, result.kernel, repr(sorted(result.config.items()))


class BenchSession:
    def __init__(self, selection: Selection) -> None:
        self.timings: dict[str, Timing] = {}  # by id
        self.problems: list[str] = []
        # Special values test a kernel, but their speed is seldom of interest.
        self._any_variant = bool(selection.variants or selection.ids)
        self._groups: list[CaseGroup] = []
        self._due: dict[str, Hashable] = {}  # the cases that passed, each with its kernel
        self._wrong: set[Hashable] = set()
        self._failed_late: dict[str, Result] = {}
        self._untimed: dict[str, str] = {}  # the reasons, by id

    def watch(self, groups: Iterable[CaseGroup]) -> Iterator[CaseGroup]:
        """Pass the groups on to be checked, and keep those worth timing."""
        for group in groups:
            if (self._any_variant or group.workload.variant == "base") and not group.workload.op.raises:
                self._groups.append(CaseGroup(group.workload, group.cases))
            yield group

    def add_checks(self, results: Iterable[Result]) -> None:
        wanted = {case.id for group in self._groups for case in group.cases}
        for result in results:
            if result.status == "fail":
                self._wrong.add(_kernel(result))
            elif result.status == "pass" and result.id in wanted:
                self._due[result.id] = _kernel(result)

    def to_time(self) -> list[CaseGroup]:
        return self._groups_of({id for id, kernel in self._due.items() if kernel not in self._wrong})

    def timed(self) -> list[CaseGroup]:
        return self._groups_of(set(self.timings))

    def _groups_of(self, ids: set[str]) -> list[CaseGroup]:
        groups = (each._replace(cases=tuple(case for case in each.cases if case.id in ids)) for each in self._groups)
        return [group for group in groups if group.cases]

    def add_times(self, results: Iterable[Result]) -> None:
        for result in results:
            if timing := timing_of(result):
                self.timings[result.id] = timing
            elif result.status in BAD:
                self._failed_late[result.id] = result
                if result.status == "fail":
                    self._wrong.add(_kernel(result))
            else:
                self._untimed[result.id] = result.cause if result.code == "not_run" else text.first_line(result.message)
        self.timings = {id: timing for id, timing in self.timings.items() if self._due[id] not in self._wrong}
        for group in self.timed():
            real = [timing for case in group.cases if not (timing := self.timings[case.id]).stand_in]
            if len(real) > 1:
                min(real, key=lambda timing: timing.median_seconds).best = True

    def add_traces(self, results: Iterable[Result], folder: Path) -> None:
        lost = []
        for result in results:
            if result.extra:
                self.timings[result.id].trace = str(folder / result.extra[KEY])
            else:
                lost.append(f"{result.id}: {text.first_line(result.message)}")
        if lost:
            self.problems.append(f"No trace of {text.counted(len(lost), 'case')}, such as {lost[0]}")

    def merged(self, checks: Results) -> Results:
        """The results of the checks, with their times."""
        results = Results(map(self._completed, checks))
        results.environment, results.run = checks.environment, {**checks.run, KEY: {"version": VERSION}}
        results.problems = self.problems
        return results

    def _completed(self, result: Result) -> Result:
        id = result.id
        if id in self.timings:
            return result._replace(extra={**(result.extra or {}), KEY: self.timings[id].model_dump()})
        if id in self._failed_late:  # `run` would not show that again
            late = self._failed_late[id]
            return late._replace(source=("bench", *late.source[1:]))
        if id not in self._due:
            return result
        why = "the kernel fails other cases" if self._due[id] in self._wrong else self._untimed.get(id, "interrupted")
        return result._replace(notes=(*result.notes, f"not timed: {why}"))
