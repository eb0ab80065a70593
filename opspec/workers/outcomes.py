"""The rules that stand between a worker's verdict and a result: `skip`, `xfail`, and when to give up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from time import monotonic

from opspec.plan.case import Case, CaseGroup, Workload, Xfail
from opspec.verdict import BAD, Result, Verdict

MAX_TIMEOUTS = 3
MAY_HANG = "may hang"
_GRACE_SECONDS = 2.0  # for listing what an interrupt left undone
_ACTIVITIES = {"kernel": "the kernel", "input": "making the inputs", "golden": "the golden", "load": "loading"}

# The fields of a result that follow the verdict's, and that reports fill in.
_UNRATED = (None,) * (len(Result._fields) - Result._fields.index("status") - len(Verdict._fields))

KernelKey = tuple[tuple[str, ...], str, str]


def not_run(why: str) -> Verdict:
    return Verdict("skip", message=f"not run: {why}", cause=why, code="not_run")


INTERRUPTED = not_run("interrupted")


def death_verdict(phase: str, kind: str, what: str) -> Verdict:
    """For a worker that crashed or hung. That is a failure only if the kernel was running."""
    message = f"{_ACTIVITIES[phase]} {what}"
    return Verdict("fail", kind, message, message) if phase == "kernel" else Verdict("error", phase, message, message)


def with_xfail(xfail: Xfail, verdict: Verdict) -> Verdict:
    """An error says nothing of the kernel, so it is expected only where its kind is named."""
    if verdict.status == "pass":
        return verdict._replace(status="xpass", message=xfail.reason, cause=xfail.reason)
    if verdict.status != "fail" and not (verdict.status == "error" and verdict.kind == xfail.kind):
        return verdict
    if xfail.kind not in (None, verdict.kind):
        return verdict._replace(notes=(*verdict.notes, f"its xfail expects {xfail.kind}, not {verdict.kind}"))
    return verdict._replace(status="xfail", message=f"{xfail.reason}\n{verdict.message}")


def verdict_of(result: Result) -> Verdict:
    return Verdict._make(getattr(result, name) for name in Verdict._fields)


def _key(workload: Workload, case: Case) -> KernelKey:
    return workload.op.source, workload.op.name, case.kernel  # the suites of a spec share their kernels


class Recorder:
    """Makes the one result of each case, and holds back the cases that need not run."""

    def __init__(
        self,
        max_failures: int | None = None,
        exit_first: bool = False,
        excuses: Callable[[Result], bool] | None = None,
    ) -> None:
        # A failure that the run excuses must not stop it, or it would end green with cases left out.
        self.max_failures, self.exit_first, self.excuses = max_failures, exit_first, excuses
        self.halted: Verdict | None = None  # once nothing more is to run: the verdict of all that is left
        self.closed: Verdict | None = None  # the same, but the cases that workers hold are run to their end
        self._results: list[Result] = []
        self._dropped: dict[KernelKey, Verdict] = {}  # for the remaining cases of a kernel that was given up on
        self._failures: Counter[KernelKey] = Counter()
        self._timeouts: Counter[KernelKey] = Counter()

    def take(self) -> list[Result]:
        results, self._results = self._results, []
        return results

    def record(self, workload: Workload, case: Case, verdict: Verdict) -> None:
        op = workload.op
        head = (case.id, op.name, case.kernel, workload.dtype, workload.variant, op.suite, op.source)
        axes = (workload.shapes, workload.symbols, workload.attrs, case.config)
        self._results.append(tuple.__new__(Result, (*head, *axes, *verdict, *_UNRATED)))
        if verdict.status in BAD:
            self._count(_key(workload, case), verdict, not (self.excuses and self.excuses(self._results[-1])))

    def _count(self, key: KernelKey, verdict: Verdict, fails_run: bool) -> None:
        self._failures[key] += fails_run
        self._timeouts[key] += verdict.kind == "timeout" or verdict.code == "time_limit"
        if self.exit_first and fails_run:
            self.halted = self.halted or not_run("-x stopped the run at the first failure")
        elif self._timeouts[key] >= MAX_TIMEOUTS:
            self._dropped.setdefault(key, not_run("the kernel has had three timeouts"))
        elif self._failures[key] == self.max_failures:
            self._dropped.setdefault(key, not_run(f"the kernel has reached --max-failures {self.max_failures}"))

    def abandon(self, why: str) -> None:
        """Halt with errors for the rest: as skips they would let the run pass."""
        self.halted = not_run(why)._replace(status="error", kind="load")

    def hangs(self, workload: Workload, case: Case) -> bool:
        return self._timeouts[_key(workload, case)] >= MAX_TIMEOUTS

    def admit(self, group: CaseGroup) -> CaseGroup | None:
        """The part of `group` that is still to run. Its other cases are recorded as skips."""
        if not (self.halted or self.closed or self._dropped):
            for case in group.cases:
                if case.skip is not None:
                    break
            else:
                return group if group.cases else None
        kept = []
        for case in group.cases:
            if case.skip is not None:
                self.record(group.workload, case, Verdict("skip", message=case.skip))
            elif verdict := self._dropped.get(_key(group.workload, case), self.halted or self.closed):
                self.record(group.workload, case, verdict)
            else:
                kept.append(case)
        return group._replace(cases=tuple(kept)) if kept else None

    def close(self, rest: Iterable[CaseGroup]) -> Iterator[Result]:
        """Account for what a halted run has left."""
        deadline = monotonic() + _GRACE_SECONDS
        yield from self.take()
        for group in rest:
            self.admit(group)
            yield from self.take()
            if self.halted is INTERRUPTED and monotonic() > deadline:
                return
