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
from opspec.run.machine import cores
from opspec.run.pool import Pool

if TYPE_CHECKING:
    from opspec.plan.case import Unit
    from opspec.plan.selection import Selection
    from opspec.run.cluster import Cluster
    from opspec.spec.load import Spec
    from opspec.spec.model import Subject

JOB = "opspec.run.precompile:precompile"
CORES_PER_RUNNER = 4
PATIENCE = 2.0  # seconds after the last compilation; a run that outlasts them is worth more contexts


def _precompiles(subject: Subject) -> bool:
    return backends()[subject.form.backend].precompiles


def _units(specs: Sequence[Spec], selection: Selection, device: str) -> Iterator[Unit]:
    for unit in matrix.units(specs, selection, device):
        cell = unit.cell
        if cell.layout or cell.invented or not cell.values:  # other values need no other code
            yield unit._replace(cases=tuple(case for case in unit.cases if _precompiles(cell.op.subjects[case.kernel])))


@contextlib.contextmanager
def compiling_ahead(pool: Pool | Cluster, specs: Sequence[Spec], selection: Selection) -> Iterator[None]:
    wanted = any(_precompiles(subject) for spec in specs for subject in spec.op.subjects.values())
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
                for _ in compilers.run(_units(specs, selection, device)):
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
