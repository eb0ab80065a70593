"""Cases in which nothing failed, and yet a pass would claim more than was tested."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from opspec.inputs.make import make_inputs
from opspec.inputs.recipes import FIRST, is_large
from opspec.judge.outputs import Tally
from opspec.plan.case import Cell
from opspec.run.trials import Trial
from opspec.tensors import CPU, bits, leaves

ENOUGH = 16  # input elements; fewer may all lie outside an op's domain by chance


def why_hollow(cell: Cell, trial: Trial, tally: Tally, seed: int) -> str | None:
    """`trial` is the case's first data set."""
    best = trial.oracle.reference.best
    # With no golden, nothing says that an empty result is right, and any check holds of it.
    if not tally.judged and (tally.unjudged or not best):
        return "no element could be judged"
    if cell.grad and not cell.op.raises and not any(name.endswith(".grad") for name in best):
        return "there is no gradient to compare: that needs a golden with a floating output"
    if cell.values or cell.layout:
        if trial.recipe.number == FIRST.number and not cell.invented and not _reaches(cell, trial, seed):
            return (
                "the variant does not reach the kernel: computed inputs are used as they are, and it changes no other"
            )
    elif not cell.invented and best and all(map(_only_nan, best.values())):
        inputs = [t for _, t in leaves(trial.values) if t.layout == torch.strided]
        if sum(map(math.prod, cell.shapes.values())) >= ENOUGH and not any((t != t).any() for t in inputs):
            return "the golden gives nothing but NaN: give the inputs a `domain`"
    return None


def _only_nan(t: Tensor) -> bool:
    return bool(t.is_floating_point() and t.numel() and math.isnan(t[(0,) * t.ndim]) and (t != t).all())


def _reaches(cell: Cell, trial: Trial, seed: int) -> bool:
    if is_large(cell) or not any(spec.values and spec.values.form == "python" for spec in cell.op.inputs):
        return True
    plain = make_inputs(cell._replace(layout=None, values=None), FIRST, seed, CPU)
    return any(_differ(plain[name], trial.values[name]) for name in cell.op.passed)


def _differ(one: Any, other: Any) -> bool:
    return any(
        a.layout != torch.strided
        or (a.shape, a.stride(), a.storage_offset()) != (b.shape, b.stride(), b.storage_offset())
        or not torch.equal(bits(a), bits(b))
        for (_, a), (_, b) in zip(leaves(one), leaves(other), strict=False)
    )
