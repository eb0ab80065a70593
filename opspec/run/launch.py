"""From specs to a pool and its units, with the planning done while the workers' imports are under way."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from opspec.backends.registry import preload
from opspec.run.job import Settings
from opspec.run.lanes import WINDOW
from opspec.run.pool import Pool
from opspec.run.server import RunError

if TYPE_CHECKING:
    from opspec.plan.case import Unit
    from opspec.plan.selection import Selection
    from opspec.run.cluster import Cluster
    from opspec.spec.load import Spec


def open_pool(settings: Settings, jobs: int | None = None, scheduler: str | None = None) -> Pool | Cluster:
    """Call this before loading specs: a local pool starts to import torch at once."""
    if scheduler is None:
        return Pool(settings, jobs)
    try:
        from opspec.run.cluster import Cluster
    except ModuleNotFoundError as error:
        raise RunError(f'--scheduler needs Dask ({error}): pip install ".[dask]"') from None
    return Cluster(scheduler, settings, jobs)


def require_kernels(specs: Sequence[Spec]) -> None:
    if bare := {f"{spec.op.source[1]}: {spec.op.name!r} has no kernel" for spec in specs if not spec.op.subjects}:
        raise RunError("\n".join(sorted(bare)) + "\nAdd `kernel:` to the spec, or pass --kernel.")


def modules_for(specs: Sequence[Spec]) -> tuple[str, ...]:
    subjects = [subject for spec in specs for subject in spec.op.subjects.values()]
    forms = [*(subject.form for subject in subjects), *(spec.op.golden for spec in specs if spec.op.golden)]
    return preload(forms, {name for subject in subjects for name in subject.requires})


def plan(pool: Pool | Cluster, specs: Sequence[Spec], selection: Selection) -> tuple[int, Iterator[Unit]]:
    """How many cases there are on the pool's device, and their units. Raises `SpecError` or `RunError`."""
    from opspec.plan import matrix

    pool.preload = modules_for(specs)
    # Only a worker can tell the default device. A wrong guess costs a second count.
    guess = pool.settings.device or ("cuda" if shutil.which("nvidia-smi") else "cpu")
    total = matrix.count(specs, selection, guess)
    units = iter(matrix.units(specs, selection, guess))
    ahead = list(islice(units, WINDOW))
    device = pool.environment["device"]
    if device == guess:
        return total, chain(ahead, units)
    return matrix.count(specs, selection, device), iter(matrix.units(specs, selection, device))


def run_options(pool: Pool | Cluster, selection: Selection, kernel: str | None = None) -> dict[str, Any]:
    """For `Results.run`. Under "rerun" are the words that a command must repeat to meet the same case again."""
    settings = pool.settings
    given = {"--kernel": kernel, "--device": settings.device, "--seed": settings.seed or None}
    given["--timeout"] = settings.timeout and f"{settings.timeout:g}"
    rerun = [word for option, value in given.items() if value is not None for word in (option, str(value))]
    return {"seed": settings.seed, "device": pool.environment["device"], "shard": selection.shard, "rerun": rerun}
