"""The `far` variant: calls with rows so far apart that an offset of 32 bits wraps."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from opspec import devices
from opspec.compare.outputs import Counts
from opspec.containers import by_storage
from opspec.execute.case_run import CaseRun
from opspec.execute.loading import load_kernel
from opspec.execute.samples import Sample
from opspec.memory import cuda_driver
from opspec.memory.arena import Arena
from opspec.memory.far import FarArena, near
from opspec.spec.structures import BlockTable, Indices, Lengths
from opspec.tensors import CPU, inexact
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
    taken = []
    for axes in [outer] if outer == inner else [outer, inner]:
        alone = [{name: axis} for name, axis in axes.items() if len(axes) > 1]
        taken += [axes] if _takes_gaps(run, axes) else [each for each in alone if _takes_gaps(run, each)]
    # Wide strides come first, since a fault there always fails the case. A kernel may refuse them and still pass.
    for axes in taken:
        _refusal(run, axes, wide=True)
    refusals = [_refusal(run, axes, wide=False) for axes in taken]
    if all(refusals):
        raise skip(next(filter(None, refusals), NO_GAPS))
    if any(refusals) or outer not in taken or inner not in taken:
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


def _takes_gaps(run: CaseRun, axes: dict[str, int]) -> bool:
    """Whether the kernel is right with the same layout and small gaps. It is blamed only for the distance."""
    assert run.first
    values = {**run.first.values, **{name: near(run.first.values[name], axis) for name, axis in axes.items()}}
    if not _failure(run, run.first._replace(values=values)):
        return True
    if devices.is_broken(run.device):
        run.ctx.retire()
        raise skip(NO_GAPS)
    return False


def _refusal(run: CaseRun, axes: dict[str, int], wide: bool) -> str | None:
    """Why nothing was learnt; None if the kernel is right."""
    assert run.first
    if not (failure := _failure(run, run.first, partial(FarArena, axes=axes, wide=wide))):
        return None
    if failure.status == "skip":
        return failure.message
    if failure.status == "error" or failure.kind == "exception":
        return f"rows far apart are refused: {failure.message}"
    if run.case.unasked and not wide:  # a common limit, which nobody has said that this kernel is free of
        if devices.is_broken(run.device):
            run.ctx.retire()
        raise skip("its offsets overflow at 2^31 elements; name `far` in `variants` to make that a failure")
    what, when = ("stride", "they lie over 2^32 elements apart") if wide else ("offset", "they span 2^31 elements")
    names = ", ".join(f"{name} (axis {axis})" for name, axis in axes.items())
    message = f"the {what} may be held in 32 bits: right with the rows of {names} near, wrong once {when}"
    raise Stop(failure._replace(message=f"{message}\n{failure.message}", cause=f"32-bit {what}", code="launch_check"))


def _failure(run: CaseRun, sample: Sample, arena: Callable[[torch.device], Arena] = Arena) -> Verdict | None:
    guarded = run.new_call()
    guarded.arena = arena(guarded.device)
    try:
        guarded.run(sample, Counts())
    except Stop as stopped:
        return stopped.verdict
    finally:
        guarded.release()
    if run.launched and not guarded.launched:
        return Verdict("skip", message="with gaps between rows, the kernel launches no Triton kernel")
    return None
