"""The job that tests kernels: each case of a group, from its inputs to its verdict."""

from __future__ import annotations

import time
from collections.abc import Iterator

from opspec import devices
from opspec.execute.case_run import CaseRun
from opspec.execute.checks import CHECKS, narrower_first
from opspec.execute.checks.state import call_neighbours
from opspec.execute.elementwise import require_elementwise
from opspec.execute.long_axes import limited
from opspec.execute.refused_sizes import skip_if_refused
from opspec.execute.requirements import lacking
from opspec.execute.samples import Samples
from opspec.inputs.generate import Edit
from opspec.inputs.sample_specs import is_large, sample_specs
from opspec.job import Settings, WorkerContext
from opspec.plan.case import CaseGroup
from opspec.verdict import Stop, Verdict


def run_group(group: CaseGroup, settings: Settings, ctx: WorkerContext, edit: Edit | None = None) -> Iterator[Verdict]:
    device = devices.select(settings.device or "cpu")
    samples = Samples(group.workload, settings.seed, device, ctx, edit)
    for case in group.cases:
        start, run = time.perf_counter(), CaseRun(group, case, samples, settings, device, ctx)
        try:
            with limited(group.workload, device):
                verdict = _run(run)
        except Stop as stopped:
            verdict = stopped.verdict
            if verdict.code == "earlier_call" and group.neighbours:  # or its state would fail the cases that follow
                ctx.retire()
            if device.type != "cpu" and verdict.status != "skip":
                if devices.is_broken(device):
                    ctx.retire()
                elif verdict.kind == "overrun" or is_large(group.workload):
                    samples.forget()  # a stray write on a device can land anywhere, even in the stored samples
            if case.unasked and group.workload.derived_shape:
                verdict = skip_if_refused(verdict)
        finally:
            run.release()
        if case is group.cases[-1]:
            samples.forget()
        yield verdict._replace(seconds=time.perf_counter() - start)


def _run(run: CaseRun) -> Verdict:
    if reason := run.case.skip or lacking(run.kernel_spec.requires, run.device):
        return Verdict("skip", message=reason)
    if run.only:  # a state check of another worker asks how this one sample fares in a fresh process
        call_neighbours(run)
        run.call(run.samples.get(run.only))
        return run.passed()
    if run.group.neighbours:
        narrower_first.in_this_process(run)
    rejected = []
    for sample_spec in sample_specs(run.workload):
        try:
            sample = run.samples.get(sample_spec)
        except Stop as stopped:
            if stopped.verdict.status != "skip":
                raise
            rejected += [stopped.verdict] * (stopped.verdict.code != "no_case")
        else:
            if run.workload.values == "every":
                require_elementwise(sample.oracle.reference)
            run.call(sample)
    if run.first is None:
        return rejected[0]
    for check in CHECKS:
        if check.applies(run):
            check.run(run)
    if rejected:
        run.note("the golden rejects one of the variant's samples")
    return run.passed()
