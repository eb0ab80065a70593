"""A spec file and its cases as pytest nodes. The cases run in opspec's own workers."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest

from opspec.job import RunError, Settings
from opspec.plan.case import Case, CaseGroup
from opspec.plan.no_cases import NoCases
from opspec.plan.selection import Selection
from opspec.report import details, summary, text
from opspec.report.gate import Gate
from opspec.report.severity import excuse, severity_of
from opspec.report.untested import is_judged, without_empty_passes
from opspec.session.session import Session
from opspec.spec.errors import SpecError
from opspec.spec.load import load
from opspec.verdict import BAD, Result
from opspec.workers.outcomes import Recorder

DETAIL_LINES = 50
Key = tuple[tuple[str, ...], str]  # ids are unique only within one file
BASELINE = "opspec_baseline"  # a property of a test's report, which reaches the summary under xdist too
_GATE = pytest.StashKey[Gate]()


def gate_of(config: pytest.Config) -> Gate:
    if _GATE not in config.stash:
        try:
            config.stash[_GATE] = Gate(config.getoption("opspec_fail_on"), config.getoption("opspec_known"))
        except ValueError as error:
            raise pytest.UsageError(text.inline(f"--opspec-known: {error}")) from None
    return config.stash[_GATE]


def baseline_line(reporter: pytest.TerminalReporter) -> str:
    calls = (each for reports in reporter.stats.values() for each in reports if getattr(each, "when", "") == "call")
    return summary.against_baseline(Counter(dict(call.user_properties).get(BASELINE) for call in calls))


class _RunAhead:
    """Runs ahead of pytest, on all cores, and hands each item its result."""

    KEY = pytest.StashKey["_RunAhead"]()

    def __init__(self, config: pytest.Config) -> None:
        # Under xdist the cores are shared out already, and a process learns of its items one at a time.
        self.shared = hasattr(config, "workerinput")
        settings = Settings(device=config.getoption("opspec_device"), seed=config.getoption("opspec_seed"))
        self.session = Session(settings, Selection(deep=config.getoption("opspec_deep")), 1 if self.shared else None)
        config.add_cleanup(self.session.close)
        if self.shared and (pool := self.session.pool):
            pool.threads, pool.first_device = 1, int(os.environ["PYTEST_XDIST_WORKER"].removeprefix("gw"))
        self.recorder = Recorder()  # one for all calls, so that a kernel's timeouts add up
        self.stream: Iterator[Result] | None = None
        self.ready: dict[Key, Result] = {}
        self.with_data: dict[Hashable, list[Result]] = {}

    @classmethod
    def of(cls, config: pytest.Config) -> _RunAhead:
        if cls.KEY not in config.stash:
            config.stash[cls.KEY] = cls(config)
        return config.stash[cls.KEY]

    def _run(self, items: list[CaseItem]) -> Iterator[Result]:
        runs = (list(run) for _, run in groupby(items, lambda item: id(item.group)))
        groups = (run[0].group._replace(cases=tuple(item.case for item in run)) for run in runs)
        return self.session.executor.run(groups, self.recorder)

    def result(self, item: CaseItem) -> Result:
        if self.stream is None:
            items = [] if self.shared else item.session.items
            self.stream = without_empty_passes(self._run([other for other in items if isinstance(other, CaseItem)]))
        key = item.group.workload.op.source, item.case.id
        while key not in self.ready and (result := next(self.stream, None)):
            self.ready[result.source, result.id] = result
        if key in self.ready:
            return self.ready.pop(key)
        (result,) = self._run([item])
        if result.code != "no_data":
            return result
        return next(each for each in without_empty_passes([result, *self._with_data(item)]) if each.id == result.id)

    def _with_data(self, item: CaseItem) -> list[Result]:
        """The results of the item's kernel and dtype, up to the first that is judged. Other processes may have them."""
        key = _kernel_of(item)
        if key not in self.with_data:
            found = self.with_data[key] = []
            for other in item.session.items:
                if isinstance(other, CaseItem) and _kernel_of(other) == key:
                    found += (result for result in self._run([other]) if result.code != "no_data")
                    if found and is_judged(found[-1]):
                        break
        return self.with_data[key]


def _kernel_of(item: CaseItem) -> Hashable:
    workload = item.group.workload
    return workload.op.source, workload.op.name, item.case.kernel, workload.dtype


class SpecFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            session = _RunAhead.of(self.config).session
            _, groups = session.plan(load([Path(os.path.relpath(self.path))]))
        except (SpecError, RunError) as error:
            raise self.CollectError(str(error)) from None
        for number, each in enumerate(session.no_cases, 1):
            yield NoCasesItem.from_parent(self, name=f"no-cases-{number}", no_cases=each)
        for group in groups:
            for case in group.cases:
                yield CaseItem.from_parent(self, name=case.id, group=group, case=case)


class NoCasesItem(pytest.Item):
    def __init__(self, *, no_cases: NoCases, **node: Any) -> None:
        super().__init__(**node)
        self.no_cases = no_cases

    def runtest(self) -> None:
        message = text.inline(self.no_cases.message)
        if self.no_cases.fails:
            pytest.fail(message, pytrace=False)
        pytest.skip(message)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class CaseItem(pytest.Item):
    def __init__(self, *, group: CaseGroup, case: Case, **node: Any) -> None:
        super().__init__(**node)
        self.group, self.case = group, case

    def runtest(self) -> None:
        ahead = _RunAhead.of(self.config)
        gate = gate_of(self.config)
        result = gate.marked(ahead.result(self), ahead.session.settings.seed)
        if result.baseline:
            self.user_properties.append((BASELINE, result.baseline))
        headline = text.inline(text.first_line(details.message(result)))
        if result.status == "skip":
            pytest.skip(headline)
        if result.status == "xfail":
            pytest.xfail(headline)
        if why := excuse(result, gate.fail_on):
            pytest.xfail(f"{why}: {headline}")
        if result.status in BAD:
            lines = [f"{result.kind or result.status}: {headline}", *details.details(result, DETAIL_LINES)]
            if severity := severity_of(result):
                standing = {"new": ", and not in the baseline", "worse": ", and worse than in the baseline"}
                lines.append(f"{severity} severity{standing.get(result.baseline or '', '')}")
            pytest.fail("\n".join([*lines, ahead.session.collect([]).rerun(result)]), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
