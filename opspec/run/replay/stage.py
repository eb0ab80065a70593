"""From outside the workers: find the data on which a case failed, and ask whether other data fails alike."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING

from opspec.plan.case import Unit
from opspec.run.replay.scene import NO_SUCH_DATA, SECOND_CALL, Order, Scene
from opspec.verdict import Result

if TYPE_CHECKING:
    from opspec.run.cluster import Cluster
    from opspec.run.pool import Pool

JOB = "opspec.run.replay.job:run"
PASSES = 3  # over a case's data sets, since a race may not show each time
# Seconds. Waiting out the spec's timeout on each try would leave time for none.
HANG_AFTER, PATIENCE = 2.0, 30.0


class Stage:
    def __init__(self, pool: Pool | Cluster, unit: Unit, failure: Result, slowest_pass: float | None) -> None:
        self.pool, self.unit, self.failure = pool, unit, failure
        self.timeout = pool.settings.timeout or unit.cell.op.timeout
        if failure.kind != "timeout":
            self.patience = min(self.timeout, max(PATIENCE, 10 * failure.seconds))
        else:
            self.patience = min(self.timeout, max(HANG_AFTER, 10 * (slowest_pass or 0)))

    def run(self, order: Order, seconds: float | None = None) -> Result:
        unit = Unit(order.scene.cell, (order.scene.case._replace(xfail=None),))
        settings = replace(self.pool.settings, job=JOB, timeout=seconds or self.patience, options={"order": order})
        (result,) = self.pool.run([unit], settings=settings)
        return result

    def fails(self, scene: Scene, fresh: bool = False) -> Result | None:
        """The scene's failure, if it is of the same kind and cause."""
        result = self.run(Order("call", scene, fresh or self.failure.kind == "unstable"))
        return result if self._alike(scene, result) else None

    def _alike(self, scene: Scene, result: Result) -> bool:
        if result.status != "fail":
            return False
        if self.failure.cause == "earlier call" and result.kind != "unstable":
            return self.run(Order("call", scene._replace(earlier=None, twice=False), True)).status == "pass"
        return (result.kind, result.cause) == (self.failure.kind, self.failure.cause)

    def locate(self) -> tuple[Scene, Result | None]:
        """The scene of the failure, and its result; with no result, the data set that the failure's message names."""
        named = Scene(self.unit.cell, self.unit.cases[0], 0)
        said = self.failure.message.partition("\n")[0]
        for turn in range(PASSES):
            for scene, result in self._tries(fresh=turn > 0 or self.failure.kind == "unstable"):
                if self._alike(scene, result):
                    return scene, result
                if (label := (result.extra or {}).get("label")) and said.endswith(f", with {label}"):
                    named = scene
        return named, None

    def _tries(self, fresh: bool) -> Iterator[tuple[Scene, Result]]:
        first = Scene(self.unit.cell, self.unit.cases[0], 0)
        second = first._replace(number=SECOND_CALL)
        others = [second._replace(twice=True)]
        for other in self.unit.neighbours if self.failure.kind == "unstable" else ():
            others += [first._replace(cell=other, earlier=first.cell), first._replace(earlier=other)]
        if self.failure.kind != "unstable":
            others.insert(0, second)
            for scene in (first._replace(number=number) for number in count()):
                result = self.run(Order("call", scene, fresh))
                if result.message == NO_SUCH_DATA or result.status == "error" or self.pool.interrupted:
                    break
                yield scene, result
        for scene in others:
            yield scene, self.run(Order("call", scene, fresh))
