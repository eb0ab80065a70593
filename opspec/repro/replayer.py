"""Sends a failure's examples to the workers: finds the sample that failed, and tells whether others fail alike."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from opspec.inputs.sample_specs import AGAIN, FIRST
from opspec.plan.case import CaseGroup
from opspec.repro.example import CallRequest, Example, Request, SaveRequest, ShowRequest, VerifyRequest
from opspec.verdict import Result
from opspec.workers.executor import Executor

_JOBS = {
    CallRequest: "opspec.repro.replay_job:call",
    ShowRequest: "opspec.repro.replay_job:show",
    SaveRequest: "opspec.repro.dump.job:save",
    VerifyRequest: "opspec.repro.dump.job:verify_script",
}
ROUNDS = 3  # over a case's samples, since a race may not show each time
# The least seconds that a replay gets. To wait for the spec's timeout on each would use up the time for shrinking.
HANG_SECONDS, OTHER_SECONDS = 2.0, 30.0


class Replayer:
    def __init__(self, pool: Executor, group: CaseGroup, failure: Result, slowest_pass: float | None) -> None:
        self.pool, self.group, self.failure = pool, group, failure
        self.timeout = pool.settings.timeout or group.workload.op.timeout
        if failure.kind == "timeout":
            self.replay_timeout = min(self.timeout, max(HANG_SECONDS, 10 * (slowest_pass or 0)))
        else:
            self.replay_timeout = min(self.timeout, max(OTHER_SECONDS, 10 * failure.seconds))

    def run(self, request: Request, fresh: bool = False, timeout: float | None = None) -> Result:
        group = CaseGroup(request.example.workload, (request.example.case._replace(xfail=None),))
        options = {"request": request, "job": _JOBS[type(request)]}
        job = "opspec.repro.replay_job:in_fresh_process" if fresh else _JOBS[type(request)]
        settings = replace(self.pool.settings, job=job, timeout=timeout or self.replay_timeout, options=options)
        (result,) = self.pool.run([group], settings=settings)
        return result

    def fails(self, example: Example, fresh: bool = False) -> Result | None:
        """The example's failure, if it is of the same kind and cause."""
        result = self.run(CallRequest(example), fresh or self.failure.kind == "unstable")
        return result if self._alike(example, result) else None

    def _alike(self, example: Example, result: Result) -> bool:
        if result.status != "fail":
            return False
        if self.failure.code == "earlier_call" and result.kind != "unstable":
            return self.run(CallRequest(example._replace(earlier=None, twice=False)), fresh=True).status == "pass"
        return (result.kind, result.cause) == (self.failure.kind, self.failure.cause)

    def locate(self) -> tuple[Example, Result | None]:
        """An example that fails alike, and its result. If there is none, the sample that failed in the run."""
        first = Example(self.group.workload, self.group.cases[0], FIRST.number)
        for turn in range(ROUNDS):
            for example, result in self._tries(first, fresh=turn > 0 or self.failure.kind == "unstable"):
                if self._alike(example, result):
                    return example, result
        return first._replace(number=self.failure.sample or FIRST.number), None

    def _tries(self, first: Example, fresh: bool) -> Iterator[tuple[Example, Result]]:
        second = first._replace(number=AGAIN.number)
        others = [second._replace(twice=True)]
        if self.failure.kind == "unstable":
            for other in self.group.neighbours:
                others += [first._replace(workload=other, earlier=first.workload), first._replace(earlier=other)]
        else:
            others.insert(0, second)
            for example in (first._replace(number=number) for number in count()):
                result = self.run(CallRequest(example), fresh)
                if result.code == "no_such_sample" or result.status == "error" or self.pool.interrupted:
                    break
                yield example, result
        for example in others:
            yield example, self.run(CallRequest(example), fresh)
