"""The `far` variant: calls with rows so far apart that an offset of 32 bits wraps."""

from __future__ import annotations

import torch
from torch import Tensor

from opspec import devices
from opspec.compare.outputs import Counts
from opspec.execute.case_run import CaseRun
from opspec.execute.guarded_call import GuardedCall
from opspec.execute.invocation import load_kernel
from opspec.execute.samples import Sample
from opspec.memory import cuda_driver
from opspec.memory.far import FarArena, near
from opspec.spec.structures import BlockTable, Indices, Lengths
from opspec.tensors import CPU, by_storage, inexact
from opspec.variants.layouts import FAR, far_axes
from opspec.verdict import Stop, Verdict, skip

NO_GAPS = "the kernel does not take gaps between rows, however small"


def is_far(run: CaseRun) -> bool:
    return FAR in run.workload.variant.split("+")


def call_with_far_rows(run: CaseRun) -> None:
    """Along the outermost axis and along the innermost: for all inputs at once or, failing that, for each alone."""
    assert run.first
    op = run.workload.op
    if not (run.device == CPU or cuda_driver.drives(run.device) or load_kernel(op, run.case.kernel, run.device).host):
        raise skip("`far` needs a CPU or an NVIDIA GPU")
    if op.random or op.raises:
        raise skip("`far` needs a call whose results can be judged alone")
    choices = _movable(run, run.first)
    if not choices:
        raise skip("no input has rows that `far` can move apart")
    outer, inner = ({name: axes[end] for name, axes in choices.items()} for end in (0, -1))
    refusals: list[str | None] = []
    for axes in [outer] if outer == inner else [outer, inner]:
        refusals.append(_refusal(run, run.first, axes))
        if refusals[-1] and len(axes) > 1:
            refusals += (_refusal(run, run.first, {name: axis}) for name, axis in axes.items())
    if all(refusals):
        raise skip(next((str(each) for each in refusals if each != NO_GAPS), NO_GAPS))
    if any(refusals):
        run.note("`far` left out an input or an axis along which the kernel takes no gaps")


def _movable(run: CaseRun, sample: Sample) -> dict[str, list[int]]:
    """Integers that the spec confines may be indices. A kernel that ignores their strides would follow poison."""
    alone = {group[0][0] for group in by_storage(sample.values) if len(group) == 1}
    found = {}
    for spec in run.workload.op.inputs:
        t = sample.values.get(spec.name)
        if spec.name in run.workload.op.passed and spec.name in alone and isinstance(t, Tensor) and t.is_contiguous():
            is_data = inexact(t.dtype) or t.element_size() == 1 or not (spec.domain or spec.values)
            is_data &= not isinstance(spec.structure, Lengths | Indices | BlockTable)
            if is_data and (axes := far_axes(t.shape)):
                found[spec.name] = axes
    return found


def _refusal(run: CaseRun, sample: Sample, axes: dict[str, int]) -> str | None:
    """Why nothing was learnt; None if the kernel is right. It is blamed only if the distance alone makes it wrong."""
    with torch.no_grad():
        gapped = {**sample.values, **{name: near(sample.values[name], axis) for name, axis in axes.items()}}
    if failure := _failure(run, sample._replace(values=gapped), {}):
        if devices.is_broken(run.device):
            run.ctx.retire()
            raise skip(NO_GAPS)
        return failure.message if failure.status == "skip" else NO_GAPS
    if not (failure := _failure(run, sample, axes)):
        return None
    if failure.status == "skip":
        return failure.message
    if failure.status == "error" or failure.kind == "exception":
        return f"rows far apart are refused: {failure.message}"
    names = ", ".join(f"{name} (axis {axis})" for name, axis in axes.items())
    message = (
        f"an offset may be held in 32 bits: right with the rows of {names} near, wrong once they span 2^31 elements"
    )
    raise Stop(failure._replace(message=f"{message}\n{failure.message}", cause="32-bit offset", code="launch_check"))


def _failure(run: CaseRun, sample: Sample, axes: dict[str, int]) -> Verdict | None:
    guarded = GuardedCall(run.workload, run.case, run.device, run.ctx)
    if axes:
        guarded.arena = FarArena(guarded.device, axes)
    try:
        guarded.run(sample, Counts())
    except Stop as stopped:
        return stopped.verdict
    finally:
        guarded.release()
    if run.launched and not guarded.launched:
        return Verdict("skip", message="with gaps between rows, the kernel launches no Triton kernel")
    return None
