"""How long a worker may take over a case."""

from __future__ import annotations

from opspec.plan.case import Case, Workload
from opspec.verdict import Verdict

# A short timeout is meant for the kernel, not for a compiler or a float64 golden.
LEAST_SECONDS = {"kernel": 0.0, "input": 120.0, "golden": 120.0, "load": 600.0}
# A kernel that has hung gets so many times its slowest pass, and at least so many seconds.
FACTOR, LEAST_AFTER_HANG = 10, 3.0
MANY_SECONDS = 10.0


def may_be_slow(workload: Workload, phase: str, device: str | None) -> bool:
    """Along an axis as long as `many` makes it, correct code on a CPU may well take hours."""
    return "many" in workload.variant and phase != "load" and (device == "cpu" or phase != "kernel")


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

    def of(self, workload: Workload, case: Case, phase: str, device: str | None) -> tuple[float, str]:
        """The seconds, and the words for them."""
        if may_be_slow(workload, phase, device):
            return self._timeout or MANY_SECONDS, f"{self._timeout or MANY_SECONDS:g} s"
        full, key = max(self._timeout or workload.op.timeout, LEAST_SECONDS[phase]), (workload.op.key, case.kernel)
        if phase == "kernel" and key in self._hung:
            short = max(LEAST_AFTER_HANG, FACTOR * self._slowest.get(key, 0.0))
            if short < full:
                why = f"a kernel that has hung once gets {FACTOR} times its slowest passing case, not {full:g} s"
                return short, f"{short:.3g} s, shortened\n{why}"
        return full, f"{full:g} s"
