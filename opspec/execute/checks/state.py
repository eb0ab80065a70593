"""Further calls that show state which a kernel keeps from one call to the next."""

from __future__ import annotations

from opspec import devices
from opspec.compare.outputs import Counts
from opspec.execute.case_run import CaseRun, unstable
from opspec.execute.guarded_call import GuardedCall, check_survived
from opspec.execute.samples import Samples
from opspec.inputs.sample_specs import AGAIN, FIRST
from opspec.plan.case import Workload
from opspec.verdict import Stop, Verdict


def is_called_twice(run: CaseRun) -> bool:
    return (run.workload.variant == "base" or run.settings.thorough) and not run.workload.op.raises


def call_again(run: CaseRun) -> None:
    """With new data in the buffers of the first call."""
    assert run.first_call
    kept = run.first_call.keep()
    try:
        sample = run.samples.get(AGAIN)
    except Stop as stopped:
        run.note_oom(stopped.verdict)
        return
    try:
        run.first_call.run(sample, run.counts, again=True)
    except Stop as stopped:
        failed = run.workload.variant == "base"
        if run.passes_when_fresh(stopped.verdict, run.workload, AGAIN, failed):
            raise unstable(stopped.verdict, "on a second call, with new data in the same buffers") from None
        if failed:
            raise Stop(stopped.verdict) from None
        run.note_oom(stopped.verdict)
    check_survived(kept)


def check_neighbours(run: CaseRun) -> None:
    if run.group.cut_short:
        run.note("a further call ended the worker: kept state was not looked for")
    else:
        run.release()
        run.ctx.begin_state_checks()
        call_neighbours(run)


def call_neighbours(run: CaseRun) -> None:
    """Each differs from the case in one axis. A cache whose key lacks that axis serves it the wrong entry."""
    for neighbour in run.group.neighbours:
        if not (failure := call_neighbour(run, run.new_call(neighbour))):
            continue
        if devices.is_broken(run.device):
            run.ctx.retire()
        elif run.passes_when_fresh(failure, neighbour, FIRST, failed=False):
            raise unstable(failure, f"when a call with {_difference(run.workload, neighbour)} follows this one")


def call_neighbour(run: CaseRun, guarded: GuardedCall) -> Verdict | None:
    """Gives the failure, and does not raise it: a neighbour has cases of its own, which report its faults."""
    samples = Samples(guarded.workload, run.settings.seed, run.device, run.ctx)
    try:
        guarded.run(samples.get(FIRST), Counts())
    except Stop as stopped:
        run.note_oom(stopped.verdict)
        return stopped.verdict
    finally:
        samples.forget()
        guarded.release()
    return None


def _difference(workload: Workload, other: Workload) -> str:
    changed = [f"{key}={value}" for key, value in other.attrs.items() if repr(workload.attrs.get(key)) != repr(value)]
    return ", ".join(changed) or (other.dtype if other.dtypes != workload.dtypes else "another shape")
