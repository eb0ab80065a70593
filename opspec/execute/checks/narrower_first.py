"""A cache filled in a narrow dtype spoils a wide one, but not the reverse. So the narrow call must come first."""

from __future__ import annotations

from opspec import devices
from opspec.backends.registry import backends
from opspec.dtypes import ITEMSIZE, is_inexact
from opspec.execute.case_run import STATEFUL, CaseRun, called, unstable
from opspec.execute.checks.state import call_neighbour
from opspec.expr.references import SHORT_NAMES, is_reference
from opspec.inputs.sample_specs import FIRST
from opspec.plan.case import Workload


def _narrower(run: CaseRun) -> Workload | None:
    """Such caches live in the user's Python wrappers."""
    form, dtype = run.kernel_spec.form, run.workload.dtype
    wrapper = is_reference(str(form.target), {"torch", *SHORT_NAMES, *run.workload.shapes}) and not (
        backends()[form.backend].pointers or form.options
    )
    if not (wrapper and run.workload.variant == "base" and is_inexact(dtype)):
        return None
    return next((each for each in run.group.neighbours if ITEMSIZE[each.dtype] < ITEMSIZE[dtype]), None)


def in_this_process(run: CaseRun) -> None:
    """Call a kernel in a narrower dtype before its first case. That spares a second import of its module."""
    if run.key in called or run.settings.thorough or not (narrower := _narrower(run)):
        return
    guarded = run.new_call(narrower)
    called.add(run.key)
    run.earlier = f"a call with {narrower.dtype}"
    run.ctx.begin_state_checks()
    call_neighbour(run, guarded)
    if devices.is_broken(run.device):
        raise SystemExit  # like a crash, so that the case is rerun without this call
    run.ctx.end_state_checks()


def needs_fresh_process(run: CaseRun) -> bool:
    """Cases that were picked by id come in any order."""
    return run.settings.thorough and _narrower(run) is not None


def in_fresh_process(run: CaseRun) -> None:
    narrower = _narrower(run)
    assert narrower
    verdict = run.call_in_fresh_process(run.workload, FIRST, narrower)
    run.note_oom(verdict)
    if verdict.kind in STATEFUL:
        raise unstable(verdict, f"after a call with {narrower.dtype}")
