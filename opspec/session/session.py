"""From specs to results. Planning is done while the fork server imports torch."""

from __future__ import annotations

import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from opspec.backends.registry import preload
from opspec.job import RunError, Settings
from opspec.plan.case import CaseGroup
from opspec.plan.selection import Selection
from opspec.verdict import Result
from opspec.workers.executor import Executor
from opspec.workers.pool import Pool

if TYPE_CHECKING:  # these are slow to import, and must wait until the fork server has been started
    from opspec.plan.no_cases import NoCases
    from opspec.report.results import Results
    from opspec.spec.load import Spec

KEPT_CASES = 50_000  # a larger run is planned twice, to check it and to run it, rather than held in memory


class Session:
    """Make one before loading specs, since a local pool starts to import torch at once. Close it at the end."""

    def __init__(
        self, settings: Settings, selection: Selection, jobs: int | None = None, scheduler: str | None = None
    ) -> None:
        self.settings = replace(settings, thorough=bool(selection.ids), deep=selection.deep)
        self.selection = selection
        self.pool = Pool(self.settings, jobs) if scheduler is None else None  # the executor, if it is local
        self.executor: Executor = self.pool or _cluster(scheduler or "", self.settings, jobs)
        # Only a worker can tell the default device, so this starts as a guess. A wrong one costs a second pass.
        self.device = settings.device or ("cuda" if shutil.which("nvidia-smi") else "cpu")
        self.no_cases: list[NoCases] = []  # of the specs that were last planned

    def close(self) -> None:
        self.executor.close()

    def plan(self, specs: Sequence[Spec]) -> tuple[int, Iterator[CaseGroup]]:
        """How many cases are selected, and their groups. Raises `SpecError` or `RunError`."""
        from opspec.plan import no_cases

        _require_kernels(specs)
        guess = self.device
        modules = _modules(specs, accelerated=self.pool is not None and guess.startswith("cuda"))
        self.executor.preload = tuple(dict.fromkeys(self.executor.preload + modules))
        # Under a wrong guess, `where` may hide a case that was asked for by id.
        planned = None if self.selection.ids else self._checked(specs)
        self.device = self.executor.environment["device"]
        if self.pool and self.device == "cpu" != guess and self.pool.preload != _modules(specs):
            self.pool.restart(_modules(specs))
        planned = planned if planned and self.device == guess else self._checked(specs)
        self.no_cases = list(no_cases.find(specs, self.selection, self.device))
        return planned

    def _checked(self, specs: Sequence[Spec]) -> tuple[int, Iterator[CaseGroup]]:
        from opspec.plan import matrix

        total = 0
        kept: deque[CaseGroup] = deque()
        for group in matrix.checked_groups(specs, self.selection, self.device):
            total += len(group.cases)
            if total <= KEPT_CASES:
                kept.append(group)
        if total > KEPT_CASES:
            return total, matrix.groups(specs, self.selection, self.device)
        return total, (kept.popleft() for _ in range(len(kept)))

    def collect(self, stream: Iterable[Result], on_result: Callable[[Result], None] = lambda result: None) -> Results:
        """Gather what the executor gives, with the options that a command must repeat to rerun a case."""
        from opspec.report.results import Results
        from opspec.report.untested import without_empty_passes

        settings, results = self.settings, Results()
        given: dict[str, object] = {"--device": settings.device, "--seed": settings.seed or None}
        given["--timeout"] = settings.timeout and f"{settings.timeout:g}"
        rerun = [word for option, value in given.items() if value is not None for word in (option, str(value))]
        rerun += ["--deep"] * settings.deep
        results.run = {"seed": settings.seed, "device": self.device, "shard": self.selection.shard, "rerun": rerun}

        def counted(result: Result) -> Result:
            on_result(result)
            return result

        for result in without_empty_passes(map(counted, stream)):
            results.add(result)
        if self.no_cases:
            results.run["no_cases"] = [each._asdict() for each in self.no_cases]
        results.environment, results.interrupted = self.executor.environment, self.executor.interrupted
        return results


def _cluster(scheduler: str, settings: Settings, jobs: int | None) -> Executor:
    try:
        from opspec.workers.dask import Cluster
    except ModuleNotFoundError as error:
        raise RunError(f'--scheduler needs Dask ({error}): pip install ".[dask]"') from None
    return Cluster(scheduler, settings, jobs)


def _require_kernels(specs: Sequence[Spec]) -> None:
    from opspec.spec.errors import Problems

    problems = Problems()
    for spec in specs:
        if not spec.op.kernels:
            problems.add(spec.place, f"{spec.op.name!r} has no kernel; add `kernel`, or pass --kernel")
    problems.check()


def _modules(specs: Sequence[Spec], accelerated: bool = False) -> tuple[str, ...]:
    """Those that the fork server should import for these specs."""
    kernels = [kernel for spec in specs for kernel in spec.op.kernels.values()]
    forms = [*(kernel.form for kernel in kernels), *(spec.op.golden for spec in specs if spec.op.golden)]
    return preload(forms, {name for kernel in kernels for name in kernel.requires}, accelerated)
