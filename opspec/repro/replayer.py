"""Sends a failure's examples to the workers: finds the sample that failed, and tells whether others fail alike."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from opspec.inputs.sample_specs import AGAIN, FIRST
from opspec.plan.case import CaseGroup
from opspec.repro.example import Example
from opspec.verdict import Result
from opspec.workers.executor import Executor

# The jobs that take an example.
CALL, SHOW = "opspec.repro.replay_job:call", "opspec.repro.replay_job:show"
SAVE, VERIFY = "opspec.repro.dump.job:save", "opspec.repro.dump.job:verify_script"
ROUNDS = 3  # over a case's samples, since a race may not show each time
# The least seconds that a replay gets. To wait for the spec's timeout on each would use up the time for shrinking.
HANG_SECONDS, OTHER_SECONDS = 2.0, 30.0


class Replayer:
    def __init__(self, executor: Executor, group: CaseGroup, failure: Result, slowest_pass: float | None) -> None:
        self.executor, self.group, self.failure = executor, group, failure
        self.timeout = executor.settings.timeout or group.workload.op.timeout
        if failure.kind == "timeout":
            self.replay_timeout = min(self.timeout, max(HANG_SECONDS, 10 * (slowest_pass or 0)))
        else:
            self.replay_timeout = min(self.timeout, max(OTHER_SECONDS, 10 * failure.seconds))

    def run(self, job: str, example: Example, fresh: bool = False, timeout: float = 0, **options: Any) -> Result:
        group = CaseGroup(example.workload, (example.case._replace(xfail=None),))
        options |= {"example": example, "job": job}
        job = "opspec.repro.replay_job:in_fresh_process" if fresh else job
        settings = replace(self.executor.settings, job=job, timeout=timeout or self.replay_timeout, options=options)
        (result,) = self.executor.run([group], settings=settings)
        return result

    def fails(self, example: Example, fresh: bool = False) -> Result | None:
        """The example's failure, if it is of the same kind and cause."""
        result = self.run(CALL, example, fresh or self.failure.kind == "unstable")
        return result if self._alike(example, result) else None

    def _alike(self, example: Example, result: Result) -> bool:
        if result.status != "fail":
            return False
        if self.failure.code == "earlier_call" and result.kind != "unstable":
            return self.run(CALL, example._replace(earlier=None, twice=False), fresh=True).status == "pass"
        causes = [result.cause, self.failure.cause]
        if example.workload.op.special_inputs and result.kind == "mismatch":
            # At other sizes a wrong index finds other data, or garbage, so only the output's name must be the same.
            # Which tensor of a list it is changes with the list's length.
            causes = [cause.partition(":")[0].partition("[")[0] for cause in causes]
        return result.kind == self.failure.kind and causes[0] == causes[1]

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
                result = self.run(CALL, example, fresh)
                if result.code == "no_such_sample" or result.status == "error" or self.executor.interrupted:
                    break
                yield example, result
        for example in others:
            yield example, self.run(CALL, example, fresh)
