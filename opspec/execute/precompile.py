"""The job that only fills a compiler's cache. It opens no context on the device, and its verdicts mean nothing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import torch

from opspec.containers import Values
from opspec.execute.invocation import Invocation, default_form, result_names, scope_at
from opspec.execute.loading import load
from opspec.inputs.generate import make_inputs
from opspec.inputs.sample_specs import FIRST, is_large, sample_specs
from opspec.job import Settings, WorkerContext
from opspec.plan.case import Case, CaseGroup, Workload
from opspec.tensors import CPU
from opspec.verdict import Stop, Verdict


def precompile(group: CaseGroup, settings: Settings, ctx: WorkerContext) -> Iterator[Verdict]:
    workload, device = group.workload, torch.device(settings.device or "cpu")
    wanted = [] if is_large(workload) else sample_specs(workload) if workload.layout else [FIRST]
    for case in group.cases:
        ctx.enter("load")
        with suppress(Exception, Stop):  # the worker that runs the case will meet it again, and tell
            for sample_spec in wanted:
                _compile(workload, case, make_inputs(workload, sample_spec, settings.seed, CPU), device)
        yield Verdict("skip")


def _compile(workload: Workload, case: Case, values: Values, device: torch.device) -> None:
    def allocate(name: str) -> torch.Tensor:
        """No golden has run, so this is a guess. A wrong one wastes a compilation."""
        try:
            shape, dtype = default_form(workload, name, values)
        except Stop:
            shape, dtype = (1,), scope["__precision"]
        return torch.empty(shape, dtype=dtype)

    scope = {"kernel": case.kernel, **scope_at(workload, device)}
    loaded = load(workload.op, case.kernel, workload.op.kernels[case.kernel].form, device)
    call = Invocation(loaded, workload, values, scope, result_names(workload), allocate).call(case.config, device)
    loaded.kernel.precompile(call)  # type: ignore[attr-defined]
