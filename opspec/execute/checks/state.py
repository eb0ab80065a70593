"""Further calls that show state which a kernel keeps from one call to the next."""

from __future__ import annotations

from opspec import devices
from opspec.backends.registry import backends
from opspec.compare.outputs import Counts
from opspec.dtypes import ITEMSIZE, is_inexact
from opspec.execute.case_run import STATEFUL, CaseRun, unstable
from opspec.execute.guarded_call import GuardedCall, check_survived
from opspec.execute.samples import Samples
from opspec.inputs.sample_specs import AGAIN, FIRST
from opspec.plan.case import Workload
from opspec.verdict import Stop, Verdict

_called_after_narrower: set[tuple[str, str]] = set()


def is_called_twice(run: CaseRun) -> bool:
    return (run.workload.variant == "base" or run.settings.thorough) and not run.workload.op.raises


def call_again(run: CaseRun) -> None:
    """With new data in the buffers of the first call."""
    assert run.first_call
    kept = run.first_call.keep()
    try:
        sample = run.samples.get(AGAIN)
    except Stop as stopped:
        _note_oom(run, stopped.verdict)
        return
    try:
        run.first_call.run(sample, run.counts, again=True)
    except Stop as stopped:
        failed = run.workload.variant == "base"
        if run.passes_when_fresh(stopped.verdict, run.workload, AGAIN, failed):
            raise unstable(stopped.verdict, "on a second call, with new data in the same buffers") from None
        if failed:
            raise Stop(stopped.verdict) from None
        _note_oom(run, stopped.verdict)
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
        guarded = GuardedCall(neighbour, run.case, run.device, run.ctx)
        samples = Samples(neighbour, run.settings.seed, run.device, run.ctx)
        try:
            guarded.run(samples.get(FIRST), Counts())
        except Stop as stopped:
            _note_oom(run, stopped.verdict)
            if devices.is_broken(run.device):
                run.ctx.retire()
            elif run.passes_when_fresh(stopped.verdict, neighbour, FIRST, failed=False):
                change = _difference(run.workload, neighbour)
                raise unstable(stopped.verdict, f"when a call with {change} follows this one") from None
        finally:
            samples.forget()
            guarded.release()


def _narrower(run: CaseRun) -> Workload | None:
    return next((each for each in run.group.neighbours if ITEMSIZE[each.dtype] < ITEMSIZE[run.workload.dtype]), None)


def may_cache_by_dtype(run: CaseRun) -> bool:
    """Such caches live in the user's Python wrappers, and other forms are dear to load twice."""
    if run.workload.variant != "base" or not is_inexact(run.workload.dtype) or not _narrower(run):
        return False
    form = run.kernel_spec.form
    wrapper = ":" in str(form.target) and not (backends()[form.backend].pointers or form.options)
    return wrapper and (run.key not in _called_after_narrower or run.settings.thorough)


def call_after_narrower(run: CaseRun) -> None:
    """A cache filled in a narrow dtype spoils a wide one, but not the reverse. Only a fresh process can show it."""
    narrower = _narrower(run)
    assert narrower
    _called_after_narrower.add(run.key)
    verdict = run.call_in_fresh_process(run.workload, FIRST, narrower)
    _note_oom(run, verdict)
    if verdict.kind in STATEFUL:
        raise unstable(verdict, f"after a call with {narrower.dtype}")


def _note_oom(run: CaseRun, verdict: Verdict) -> None:
    """The case itself was judged, so it may pass, but it must say what was left out."""
    if verdict.kind == "memory" or verdict.code == "state_unchecked":
        run.state_unchecked = True
        run.note("no memory for a second call: kept state was not looked for")


def _difference(workload: Workload, other: Workload) -> str:
    changed = [f"{key}={value}" for key, value in other.attrs.items() if repr(workload.attrs.get(key)) != repr(value)]
    return ", ".join(changed) or (other.dtype if other.dtypes != workload.dtypes else "another shape")
