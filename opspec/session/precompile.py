"""Compiles on all cores while a few workers run the cases.

A driver opens and closes contexts one at a time, and makes them take turns. Compiling needs none.
"""

from __future__ import annotations

import contextlib
import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from time import monotonic
from typing import TYPE_CHECKING

from opspec.backends.registry import backends
from opspec.plan import matrix
from opspec.workers.pool import Pool
from opspec.workers.resources import cores

if TYPE_CHECKING:
    from opspec.plan.case import CaseGroup
    from opspec.plan.selection import Selection
    from opspec.spec.load import Spec
    from opspec.spec.op import KernelSpec
    from opspec.workers.dask import Cluster

JOB = "opspec.execute.precompile:precompile"
CORES_PER_RUNNER = 4
PATIENCE = 2.0  # seconds after the last compilation; a run that outlasts them is worth more contexts


def _precompiles(kernel_spec: KernelSpec) -> bool:
    return backends()[kernel_spec.form.backend].precompiles


def _groups(specs: Sequence[Spec], selection: Selection, device: str) -> Iterator[CaseGroup]:
    for group in matrix.groups(specs, selection, device):
        workload = group.workload
        if workload.layout or workload.derived_shape or not workload.values:  # other values need no other code
            yield group._replace(
                cases=tuple(case for case in group.cases if _precompiles(workload.op.kernels[case.kernel]))
            )


@contextlib.contextmanager
def compiling_ahead(pool: Pool | Cluster, specs: Sequence[Spec], selection: Selection) -> Iterator[None]:
    wanted = any(_precompiles(kernel_spec) for spec in specs for kernel_spec in spec.op.kernels.values())
    count, device = pool.jobs or cores(), pool.environment["device"]
    # Cases that are named are few.
    if not (isinstance(pool, Pool) and wanted) or device == "cpu" or count < CORES_PER_RUNNER or selection.ids:
        yield
        return
    runners = max(count // CORES_PER_RUNNER, len(pool.environment["devices"]))
    compilers = pool.beside(replace(pool.settings, job=JOB), max(1, count - runners))

    def work() -> None:
        try:
            with compilers, contextlib.suppress(Exception):  # at worst, the runners compile for themselves
                for _ in compilers.run(_groups(specs, selection, device)):
                    if compilers.interrupted:
                        break
        finally:
            pool.few_until = monotonic() + PATIENCE

    pool.few, pool.few_until = runners, math.inf
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        yield
    finally:
        compilers.interrupt()
        thread.join()
        pool.few_until = 0.0
