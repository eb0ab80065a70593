"""`batch_invariant`: the last rows of a batch give the same bits when they are a smaller batch by themselves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from opspec import devices
from opspec.backends.triton import schedule
from opspec.containers import Values, leaves, mapped
from opspec.execute.case_run import CaseRun
from opspec.execute.properties.same_bits import difference, results
from opspec.execute.samples import Sample, Samples
from opspec.plan.case import Workload
from opspec.spec.structures import BlockTable, Lengths
from opspec.tensors import computable, inexact, same, widened
from opspec.verdict import Stop, skip, stop


@schedule.following(schedule.Schedule(serial_dots=True))
def check(run: CaseRun) -> None:
    assert run.first
    batches: list[Workload] = run.group.job_input.get(run.case.id, [])
    if not batches:
        raise skip("the spec allows no smaller size of the first input's first axis")
    if run.workload.op.golden is None or run.workload.op.random:
        raise skip("it takes a golden that is not random to tell which results belong to which rows")
    whole, compared = results(run, run.workload, run.first, "with the same inputs"), False
    warps, other_warps = dict(schedule.warps), False
    for smaller in batches:
        if not (sample := _last_rows_of(run, smaller)):
            continue
        expected, rows = run.first.oracle.reference.expected, sample.oracle.reference.expected
        if not (names := [name for name in whole if name in rows and _has_rows_of(expected[name], rows[name])]):
            continue
        when = f"on a smaller batch, where {names[0]} has the shape {list(rows[names[0]].shape)}"
        part, compared = results(run, smaller, sample, when), True
        other_warps |= any(schedule.warps[kernel] != count for kernel, count in warps.items())
        for name in names:
            if found := difference(name, _last_rows(whole[name], part[name].shape), part[name]):
                sizes = f"as the last rows of {list(whole[name].shape)}, and then as {list(part[name].shape)}"
                message = f"not batch invariant: {found}\nthey were computed {sizes}"
                raise stop("property", message, f"{name} is not batch invariant")
    if not compared:
        raise skip("no result of the golden has rows that depend on their own inputs alone")
    if other_warps:
        raise skip("its `num_warps` depends on the batch, and Triton's interpreter cannot show what that changes")


def _fits(whole: Tensor, shape: Sequence[int]) -> bool:
    return whole.ndim == len(shape) and all(a >= b for a, b in zip(whole.shape, shape, strict=True))


def _last_rows(whole: Tensor, shape: Sequence[int]) -> Tensor:
    return whole[tuple(slice(a - b, a) for a, b in zip(whole.shape, shape, strict=True))]


def _last_rows_of(run: CaseRun, smaller: Workload) -> Sample | None:
    """The case's first sample, cut to the shapes of `smaller`. None if that makes inputs which the golden rejects."""
    assert run.first
    # The golden must get no garbage.
    values = run.first.oracle.reference.values if smaller.op.special_inputs else run.first.values

    def cut(drawn: Values) -> dict[str, Any]:
        shapes = {name: t.shape for name, t in leaves(drawn)}
        wanted = {id(t): shapes[name] for name, t in leaves(values) if t.shape != shapes[name]}
        rows: dict[str, Any] = mapped(lambda t: _last_rows(t, wanted[id(t)]).clone() if id(t) in wanted else t, values)
        for spec in smaller.op.special_inputs:
            if isinstance(spec.structure, Lengths):  # offsets start at 0 again
                rows[spec.name] = drawn[spec.name]
            elif isinstance(spec.structure, BlockTable):
                rows[spec.name] = values[spec.name][-len(drawn[spec.name]) :].clone()
            elif spec.paged:
                rows[spec.name] = values[spec.name]
        return rows

    try:
        return Samples(smaller, run.settings.seed, run.device, run.ctx).changed(run.first.sample_spec, cut)
    except Stop as stopped:
        if devices.is_broken(run.device):  # as by an index that the cut has left out of range
            run.ctx.retire()
            raise skip("the golden rejects a part of the batch") from None
        if stopped.verdict.status != "skip":
            raise
        return None


def _has_rows_of(whole: Tensor, part: Tensor) -> bool:
    """Whether the golden gives the same rows both times, up to its own rounding."""
    if whole.shape == part.shape or not part.numel() or not _fits(whole, part.shape):
        return False
    rows = _last_rows(whole, part.shape).to(part.device)
    if not inexact(part.dtype):
        return torch.equal(computable(rows), computable(part))
    room = torch.finfo(part.dtype).eps ** 0.5 * widened(part).abs().nan_to_num(0.0, 0.0).max()
    return bool((same(widened(rows), widened(part)) | ((widened(rows) - widened(part)).abs() <= room)).all())
