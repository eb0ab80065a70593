"""What the judge would accept of one output, boiled down to tensors that a short script can apply."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor

from opspec.judge import tolerances
from opspec.judge.suspects import Suspects
from opspec.oracle.oracle import Oracle
from opspec.spec.model import Tolerance
from opspec.tensors import computable, inexact, rounded, same, widened


class Limits(NamedTuple):
    golden: Tensor
    allowed: Tensor | None = None  # the error of each element; infinite where any value will do
    also_right: Tensor | None = None


def _judged(got: Tensor, name: str, oracle: Oracle, tolerance: Tolerance) -> tuple[Tensor, Tensor]:
    """Flat: which elements are wrong, and the bound that they were held to."""
    suspects = Suspects(got, oracle.reference.best[name])
    tolerances.apply(suspects, name, oracle, tolerance)
    bound = suspects.allowed(slice(None)) if suspects.allowed else torch.zeros_like(suspects.mask)
    return suspects.mask, bound.double().nan_to_num(0.0).where(suspects.best.isfinite(), 0.0)


def limits(name: str, got: Tensor | None, oracle: Oracle, tolerance: Tolerance) -> Limits:
    best, dtype = oracle.reference.best[name], oracle.dtypes[name]
    golden = widened(best) if inexact(dtype) else best.to(dtype)
    if not best.numel():
        return Limits(golden)
    wanted = widened(golden).flatten()
    allowed = torch.zeros_like(wanted.real)
    if inexact(dtype):
        # Bounds are worked out only as far as an output needs them, so ask about one that is wrong everywhere.
        wrong, allowed = _judged(torch.full_like(golden, math.nan).to(dtype), name, oracle, tolerance)
        allowed[~wrong & ~wanted.isnan()] = math.inf
        if tolerance.subnormals == "flush" and dtype.itemsize > 1:
            allowed = allowed.maximum(wanted.abs().where(wanted.abs() < torch.finfo(dtype).tiny, 0.0))

    def beyond(t: Tensor) -> Tensor:
        near = (widened(t).flatten() - wanted).abs() <= allowed
        return ~(near | allowed.isinf() | same(computable(t), rounded(best, dtype)).flatten())

    if got is not None and (got.shape, got.dtype) == (best.shape, dtype):
        wrong, bound = _judged(got, name, oracle, tolerance)
        allowed = bound.where(wrong, allowed.maximum(bound))
        # Such as either side of a tie, which no bound describes.
        error = (widened(got).flatten() - wanted).abs().nan_to_num(math.inf, math.inf)
        allowed = error.where(beyond(got) & ~wrong, allowed)
    own = oracle.reference.own.get(name) if tolerance.form == "auto" else None
    other = own.to(dtype) if own is not None and beyond(own.to(dtype)).any() else None
    return Limits(golden, allowed.view(best.shape) if allowed.any() else None, other)
