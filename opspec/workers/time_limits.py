"""How long a worker may take over a case."""

from __future__ import annotations

from typing import NamedTuple

from opspec.plan.case import Case, Workload
from opspec.verdict import Verdict
from opspec.workers.outcomes import death_verdict

# A short timeout is meant for the kernel, not for a compiler or a float64 golden.
LEAST_SECONDS = {"kernel": 0.0, "input": 120.0, "golden": 120.0, "load": 600.0}
# A kernel that has hung gets so many times its slowest pass, and at least so many seconds.
FACTOR, LEAST_AFTER_HANG = 10, 3.0
SLOW_SECONDS = 10.0  # for a workload on which correct code may be slow


class Limit(NamedTuple):
    seconds: float
    skips: bool = False  # running past it is no fault
    shortened_from: float = 0.0

    def verdict(self, phase: str) -> Verdict:
        """On a case that has run past it."""
        verdict = death_verdict(phase, "timeout", "ran past the time limit")
        message = f"{verdict.message} of {self.seconds:{'.3g' if self.shortened_from else 'g'}} s"
        if self.skips:
            return Verdict("skip", message=f"too slow at the size that its variant made: {message}")
        if full := self.shortened_from:
            message += f", shortened\na kernel that has hung once gets {FACTOR} times its slowest passing case"
            message += f", not {full:g} s"
        return verdict._replace(message=message, code="time_limit")


class TimeLimits:
    """Those of one run. `timeout` replaces the specs'."""

    def __init__(self, timeout: float | None = None) -> None:
        self._timeout = timeout
        self._slowest: dict[tuple[str, str], float] = {}
        self._hung: set[tuple[str, str]] = set()

    def learn(self, workload: Workload, case: Case, verdict: Verdict) -> None:
        if verdict.kind == "timeout" and verdict.status == "fail":
            self._hung.add((workload.op.key, case.kernel))
        elif verdict.seconds * FACTOR > LEAST_AFTER_HANG and verdict.status == "pass":
            key = workload.op.key, case.kernel
            self._slowest[key] = max(verdict.seconds, self._slowest.get(key, 0.0))

    def of(self, workload: Workload, case: Case, phase: str, device: str | None) -> Limit:
        if workload.may_be_slow and phase != "load" and (device == "cpu" or phase != "kernel"):
            return Limit(self._timeout or SLOW_SECONDS, skips=True)
        full, key = max(self._timeout or workload.op.timeout, LEAST_SECONDS[phase]), (workload.op.key, case.kernel)
        if phase == "kernel" and key in self._hung:
            short = max(LEAST_AFTER_HANG, FACTOR * self._slowest.get(key, 0.0))
            if short < full:
                return Limit(short, shortened_from=full)
        return Limit(full)
