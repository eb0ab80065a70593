"""From specs to a pool and its groups, with the planning done while the workers' imports are under way."""

from __future__ import annotations

import shutil
from collections import deque
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from opspec.backends.registry import preload
from opspec.job import Settings
from opspec.workers.forkserver import RunError
from opspec.workers.pool import Pool

if TYPE_CHECKING:
    from opspec.plan.case import CaseGroup
    from opspec.plan.selection import Selection
    from opspec.spec.load import Spec
    from opspec.workers.dask import Cluster

KEPT_CASES = 50_000  # a larger run is planned twice, to check it and to run it, rather than held in memory


def open_pool(settings: Settings, jobs: int | None = None, scheduler: str | None = None) -> Pool | Cluster:
    """Call this before loading specs: a local pool starts to import torch at once."""
    if scheduler is None:
        return Pool(settings, jobs)
    try:
        from opspec.workers.dask import Cluster
    except ModuleNotFoundError as error:
        raise RunError(f'--scheduler needs Dask ({error}): pip install ".[dask]"') from None
    return Cluster(scheduler, settings, jobs)


def require_kernels(specs: Sequence[Spec]) -> None:
    from opspec.spec.errors import Problems

    problems = Problems()
    for spec in specs:
        if not spec.op.kernels:
            problems.add(spec.place, f"{spec.op.name!r} has no kernel; add `kernel`, or pass --kernel")
    problems.check()


def modules_for(specs: Sequence[Spec], accelerated: bool = False) -> tuple[str, ...]:
    kernels = [kernel_spec for spec in specs for kernel_spec in spec.op.kernels.values()]
    forms = [*(kernel_spec.form for kernel_spec in kernels), *(spec.op.golden for spec in specs if spec.op.golden)]
    return preload(forms, {name for kernel_spec in kernels for name in kernel_spec.requires}, accelerated)


def _checked(specs: Sequence[Spec], selection: Selection, device: str) -> tuple[int, Iterator[CaseGroup]]:
    from opspec.plan import matrix

    total = 0
    kept: deque[CaseGroup] = deque()
    for group in matrix.checked_groups(specs, selection, device):
        total += len(group.cases)
        if total <= KEPT_CASES:
            kept.append(group)
    if total > KEPT_CASES:
        return total, matrix.groups(specs, selection, device)
    return total, (kept.popleft() for _ in range(len(kept)))


def plan(pool: Pool | Cluster, specs: Sequence[Spec], selection: Selection) -> tuple[int, Iterator[CaseGroup]]:
    """How many cases there are on the pool's device, and their groups. Raises `SpecError` or `RunError`."""
    # Only a worker can tell the default device. A wrong guess costs a second pass.
    guess = pool.settings.device or ("cuda" if shutil.which("nvidia-smi") else "cpu")
    pool.preload = modules_for(specs, isinstance(pool, Pool) and not guess.startswith("cpu"))
    # Under a wrong guess, `where` may hide a case that was asked for by id.
    planned = None if selection.ids else _checked(specs, selection, guess)
    device = pool.environment["device"]
    if isinstance(pool, Pool) and device == "cpu" != guess and pool.preload != modules_for(specs):
        pool.restart(modules_for(specs))
    return planned if planned and device == guess else _checked(specs, selection, device)


def run_options(pool: Pool | Cluster, selection: Selection) -> dict[str, Any]:
    """For `Results.run`. Under "rerun" are the words that a command must repeat to meet the same case again."""
    settings = pool.settings
    given: dict[str, object] = {"--device": settings.device, "--seed": settings.seed or None}
    given["--timeout"] = settings.timeout and f"{settings.timeout:g}"
    rerun = [word for option, value in given.items() if value is not None for word in (option, str(value))]
    return {"seed": settings.seed, "device": pool.environment["device"], "shard": selection.shard, "rerun": rerun}
