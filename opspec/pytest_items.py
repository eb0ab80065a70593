"""A spec file and its cases as pytest nodes. The cases run in opspec's own workers."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest

from opspec.job import Settings
from opspec.plan import matrix
from opspec.plan.case import Case, CaseGroup
from opspec.plan.selection import Selection
from opspec.report import findings, text
from opspec.report.results import Results
from opspec.session import session
from opspec.spec.errors import SpecError
from opspec.spec.load import load
from opspec.verdict import BAD, Result
from opspec.workers.forkserver import RunError
from opspec.workers.outcomes import Ledger
from opspec.workers.pool import Pool

DETAIL_LINES = 50
Key = tuple[tuple[str, ...], str]  # ids are unique only within one file


class _Runner:
    """Runs ahead of pytest, on all cores, and hands each item its result."""

    KEY = pytest.StashKey["_Runner"]()

    def __init__(self, config: pytest.Config) -> None:
        # Under xdist the cores are shared out already, and a process learns of its items one at a time.
        self.shared = hasattr(config, "workerinput")
        settings = Settings(device=config.getoption("opspec_device"), seed=config.getoption("opspec_seed"))
        self.pool = Pool(settings, 1 if self.shared else None)
        config.add_cleanup(self.pool.close)
        if self.shared:
            self.pool.threads = 1
            self.pool.first_device = int(os.environ["PYTEST_XDIST_WORKER"].removeprefix("gw"))
        self.ledger = Ledger()
        self.stream: Iterator[Result] | None = None
        self.ready: dict[Key, Result] = {}

    @classmethod
    def of(cls, config: pytest.Config) -> _Runner:
        if cls.KEY not in config.stash:
            config.stash[cls.KEY] = cls(config)
        return config.stash[cls.KEY]

    def _run(self, items: list[CaseItem]) -> Iterator[Result]:
        runs = (list(run) for _, run in groupby(items, lambda item: id(item.group)))
        groups = (run[0].group._replace(cases=tuple(item.case for item in run)) for run in runs)
        return self.pool.run_under(self.ledger, groups, self.pool.settings)

    def result(self, item: CaseItem) -> Result:
        if self.stream is None:
            ahead = [] if self.shared else item.session.items
            self.stream = self._run([other for other in ahead if isinstance(other, CaseItem)])
        key = item.group.workload.op.source, item.case.id
        while key not in self.ready and (result := next(self.stream, None)):
            self.ready[result.source, result.id] = result
        if key in self.ready:
            return self.ready.pop(key)
        (result,) = self._run([item])
        return result

    def rerun(self, result: Result) -> str:
        results = Results()
        results.run = session.run_options(self.pool, Selection())
        return results.rerun(result)


class SpecFile(pytest.File):
    def collect(self) -> Iterator[CaseItem]:
        pool = _Runner.of(self.config).pool
        try:
            specs = load([Path(os.path.relpath(self.path))])
            session.require_kernels(specs)
            pool.preload = tuple(dict.fromkeys(pool.preload + session.modules_for(specs)))
            device = pool.environment["device"]
            matrix.count(specs, Selection(), device)
        except (SpecError, RunError) as error:
            raise self.CollectError(str(error)) from None
        for group in matrix.groups(specs, Selection(), device):
            for case in group.cases:
                yield CaseItem.from_parent(self, name=case.id, group=group, case=case)


class CaseItem(pytest.Item):
    def __init__(self, *, group: CaseGroup, case: Case, **node: Any) -> None:
        super().__init__(**node)
        self.group, self.case = group, case

    def runtest(self) -> None:
        runner = _Runner.of(self.config)
        result = runner.result(self)
        headline = text.inline(text.first_line(findings.message(result)))
        if result.status == "skip":
            pytest.skip(headline)
        if result.status == "xfail":
            pytest.xfail(headline)
        if result.status in BAD:
            lines = [f"{result.kind or result.status}: {headline}", *findings.details(result, DETAIL_LINES)]
            pytest.fail("\n".join([*lines, runner.rerun(result)]), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
