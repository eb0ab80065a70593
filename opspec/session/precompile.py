"""Compiles on all cores while a few workers run the cases.

A GPU's driver opens and closes contexts one at a time, and runs them in turn. Compiling needs no context.
"""

from __future__ import annotations

import contextlib
import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from time import monotonic

from opspec.backends.registry import backends
from opspec.plan import matrix
from opspec.plan.case import CaseGroup
from opspec.plan.selection import Selection
from opspec.session.session import Session
from opspec.spec.load import Spec
from opspec.spec.op import KernelSpec
from opspec.workers.resources import cores

JOB = "opspec.execute.precompile:precompile"
CORES_PER_WORKER = 4
LIMIT_SECONDS = 2.0  # a run that lasts this long after the last compilation gets all its workers


def _precompiles(kernel_spec: KernelSpec) -> bool:
    return backends()[kernel_spec.form.backend].precompiles


def _groups(specs: Sequence[Spec], selection: Selection, device: str) -> Iterator[CaseGroup]:
    for group in matrix.groups(specs, selection, device):
        workload = group.workload
        if workload.layout or workload.derived_shape or not workload.values:  # other values need no other code
            kernels = workload.op.kernels
            yield group._replace(cases=tuple(case for case in group.cases if _precompiles(kernels[case.kernel])))


@contextlib.contextmanager
def compiling_ahead(session: Session, specs: Sequence[Spec]) -> Iterator[None]:
    wanted = any(_precompiles(kernel_spec) for spec in specs for kernel_spec in spec.op.kernels.values())
    pool, selection, device = session.pool, session.selection, session.device
    count = session.executor.jobs or cores()
    # With `--case` there are too few cases for it to pay.
    if not (pool and wanted) or not device.startswith("cuda") or count < CORES_PER_WORKER or selection.ids:
        yield
        return
    workers = max(count // CORES_PER_WORKER, len(pool.environment["devices"]))
    compilers = pool.sibling(replace(pool.settings, job=JOB), max(1, count - workers))

    def work() -> None:
        try:
            with contextlib.closing(compilers), contextlib.suppress(Exception):  # at worst, each worker compiles
                for _ in compilers.run(_groups(specs, selection, device)):
                    if compilers.interrupted:
                        break
        finally:
            pool.limit_until = monotonic() + LIMIT_SECONDS

    pool.limit, pool.limit_until = workers, math.inf
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        yield
    finally:
        compilers.interrupt()
        thread.join()
        pool.limit_until = 0.0
