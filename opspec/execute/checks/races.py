"""Races between the programs of a launch in Triton's interpreter.

Many conflicts are harmless, so one is blamed only if a schedule that a GPU may choose makes the result wrong.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from opspec.backends.triton import schedule
from opspec.backends.triton.schedule import Conflict, Schedule, Touch
from opspec.compare.outputs import Counts
from opspec.execute.case_run import CaseRun
from opspec.execute.guarded_call import GuardedCall
from opspec.execute.samples import Sample
from opspec.inputs.sample_specs import sample_specs
from opspec.job import WorkerContext
from opspec.plan.case import Case, Workload
from opspec.tensors import CPU
from opspec.verdict import Stop, Verdict

SHOWN = 4  # conflicts


def has_conflicts(run: CaseRun | GuardedCall) -> bool:
    return run.launched and bool(schedule.conflicts)


def check(run: CaseRun) -> None:
    assert run.first
    samples = [run.first]
    for sample_spec in sample_specs(run.workload)[1:] if run.settings.deep else ():
        with suppress(Stop):  # the golden rejects it, which the case notes
            samples.append(run.samples.get(sample_spec))
    for sample in samples:
        check_sample(run.workload, run.case, sample, run.ctx)


def check_sample(workload: Workload, case: Case, sample: Sample, ctx: WorkerContext) -> None:
    def failure(tried: Schedule) -> Verdict | None:
        guarded = GuardedCall(workload, case, CPU, ctx)
        try:
            with schedule.following(tried):
                guarded.run(sample, Counts())
        except Stop as stopped:
            return stopped.verdict if stopped.verdict.status == "fail" else None
        finally:
            guarded.release()
        return None

    # This call shows which conflicts are this sample's, and that a further call is not wrong by itself.
    schedule.conflicts.clear()
    wrong_anyway, conflicts = failure(schedule.IN_ORDER), list(schedule.conflicts.values())
    schedule.conflicts.clear()
    for tried, how, suspects in () if wrong_anyway else _schedules(conflicts):
        if suspects and (verdict := failure(tried)):
            raise _race(verdict._replace(sample=sample.sample_spec.number), how, suspects)


def _schedules(conflicts: list[Conflict]) -> Iterator[tuple[Schedule, str, list[Conflict]]]:
    """Each with the conflicts that it tries, the likeliest cause first."""
    scatters = {each.kernel for each in conflicts if each.scatter}  # a golden's winner is the last, as in order
    conflicts = sorted(conflicts, key=lambda each: (each.synchronised, each.first.verb == each.second.verb))
    unordered = [each for each in conflicts if not each.synchronised and each.kernel not in scatters]
    yield Schedule(reverse={each.kernel for each in unordered}), "the programs run last to first", unordered
    read = [each for each in conflicts if each.first.verb != each.second.verb]
    yield Schedule(delay={each.kernel for each in read}), "programs do not see each other's stores in time", read


def _race(verdict: Verdict, how: str, suspects: list[Conflict]) -> Stop:
    def by(touch: Touch) -> str:
        return f"in program {touch.program if touch.program[1:] else touch.program[0]}"

    def told(each: Conflict) -> str:
        _, element, first, second, *_ = each
        return f"{first.place} {first.verb} {element} {by(first)}, and {second.place} {second.verb} it {by(second)}"

    likeliest, *others = suspects[:SHOWN]
    lines = [f"{told(likeliest)}, in no fixed order", *(f"also: {told(each)}" for each in others)]
    lines.append(f"if {how}, as they may on a GPU: {verdict.message}")
    cause = " and ".join(sorted({likeliest.first.place, likeliest.second.place}))
    return Stop(verdict._replace(kind="race", message="\n".join(lines), cause=f"race at {cause}", code=None))
