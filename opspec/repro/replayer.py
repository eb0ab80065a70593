"""From outside the workers: find the data on which a case failed, and ask whether other data fails alike."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING

from opspec.plan.case import CaseGroup
from opspec.repro.example import NO_SUCH_DATA, SECOND_CALL, Example, Order
from opspec.verdict import Result

if TYPE_CHECKING:
    from opspec.workers.executor import Executor

JOB = "opspec.repro.replay_job:run"
PASSES = 3  # over a case's samples, since a race may not show each time
# Seconds. Waiting out the spec's timeout on each try would leave time for none.
HANG_AFTER, PATIENCE = 2.0, 30.0


class Replayer:
    def __init__(self, pool: Executor, group: CaseGroup, failure: Result, slowest_pass: float | None) -> None:
        self.pool, self.group, self.failure = pool, group, failure
        self.timeout = pool.settings.timeout or group.workload.op.timeout
        if failure.kind != "timeout":
            self.patience = min(self.timeout, max(PATIENCE, 10 * failure.seconds))
        else:
            self.patience = min(self.timeout, max(HANG_AFTER, 10 * (slowest_pass or 0)))

    def run(self, order: Order, seconds: float | None = None) -> Result:
        group = CaseGroup(order.example.workload, (order.example.case._replace(xfail=None),))
        settings = replace(self.pool.settings, job=JOB, timeout=seconds or self.patience, options={"order": order})
        (result,) = self.pool.run([group], settings=settings)
        return result

    def fails(self, example: Example, fresh: bool = False) -> Result | None:
        """The example's failure, if it is of the same kind and cause."""
        result = self.run(Order("call", example, fresh or self.failure.kind == "unstable"))
        return result if self._alike(example, result) else None

    def _alike(self, example: Example, result: Result) -> bool:
        if result.status != "fail":
            return False
        if self.failure.cause == "earlier call" and result.kind != "unstable":
            return self.run(Order("call", example._replace(earlier=None, twice=False), True)).status == "pass"
        return (result.kind, result.cause) == (self.failure.kind, self.failure.cause)

    def locate(self) -> tuple[Example, Result | None]:
        """The example of the failure, and its result; with no result, the sample that the failure's message names."""
        named = Example(self.group.workload, self.group.cases[0], 0)
        said = self.failure.message.partition("\n")[0]
        for turn in range(PASSES):
            for example, result in self._tries(fresh=turn > 0 or self.failure.kind == "unstable"):
                if self._alike(example, result):
                    return example, result
                if (label := (result.extra or {}).get("label")) and said.endswith(f", with {label}"):
                    named = example
        return named, None

    def _tries(self, fresh: bool) -> Iterator[tuple[Example, Result]]:
        first = Example(self.group.workload, self.group.cases[0], 0)
        second = first._replace(number=SECOND_CALL)
        others = [second._replace(twice=True)]
        for other in self.group.neighbours if self.failure.kind == "unstable" else ():
            others += [first._replace(workload=other, earlier=first.workload), first._replace(earlier=other)]
        if self.failure.kind != "unstable":
            others.insert(0, second)
            for example in (first._replace(number=number) for number in count()):
                result = self.run(Order("call", example, fresh))
                if result.message == NO_SUCH_DATA or result.status == "error" or self.pool.interrupted:
                    break
                yield example, result
        for example in others:
            yield example, self.run(Order("call", example, fresh))
