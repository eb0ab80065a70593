"""What the comparison would accept for one output, as tensors that a short script can apply."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor

from opspec.compare import auto, tolerances
from opspec.compare.mismatches import Mismatches
from opspec.oracle.oracle import Oracle
from opspec.oracle.spread import STAGES
from opspec.spec.op import Tolerance
from opspec.tensors import computable, inexact, rounded, same, widened


class Bounds(NamedTuple):
    golden: Tensor
    allowed: Tensor | None = None  # the error of each element; infinite where any value will do
    also_right: Tensor | None = None


def _judged(actual: Tensor, name: str, oracle: Oracle, tolerance: Tolerance) -> tuple[Tensor, Tensor]:
    """Flat: which elements are wrong, and the bound that they were held to."""
    mismatches = Mismatches(actual, oracle.reference.expected[name])
    tolerances.apply(auto.Comparison(mismatches, name, oracle, tolerance))
    bound = mismatches.allowed(slice(None)) if mismatches.allowed else torch.zeros_like(mismatches.mask)
    return mismatches.mask, bound.double().nan_to_num(0.0).where(mismatches.expected.isfinite(), 0.0)


def bounds_of(name: str, actual: Tensor | None, oracle: Oracle, tolerance: Tolerance) -> Bounds:
    expected, dtype = oracle.reference.expected[name], oracle.dtypes[name]
    golden = widened(expected) if inexact(dtype) else expected.to(dtype)
    if not expected.numel():
        return Bounds(golden)
    flat = widened(golden).flatten()
    allowed = torch.zeros_like(flat.real)
    if inexact(dtype):
        wrong, allowed = _judged(torch.full_like(golden, math.nan).to(dtype), name, oracle, tolerance)
        allowed[~wrong & ~flat.isnan()] = math.inf
        comparison = auto.Comparison(Mismatches(golden.to(dtype), expected), name, oracle, tolerance)
        if tolerance.form == "auto" and comparison.has_bound:
            allowed = allowed.maximum(comparison.bound(STAGES[-1]).allowed(slice(None)).where(flat.isfinite(), 0.0))
        if dtype.to_real() in auto.FLUSHING[tolerance.subnormals]:
            allowed = allowed.maximum(flat.abs().where(flat.abs() < torch.finfo(dtype).tiny, 0.0))

    def beyond(t: Tensor) -> Tensor:
        near = (widened(t).flatten() - flat).abs() <= allowed
        return ~(near | allowed.isinf() | same(computable(t), rounded(expected, dtype)).flatten())

    if actual is not None and (actual.shape, actual.dtype) == (expected.shape, dtype):
        wrong, bound = _judged(actual, name, oracle, tolerance)
        allowed = bound.where(wrong, allowed.maximum(bound))
        # Such as either side of a tie, which no bound describes.
        error = (widened(actual).flatten() - flat).abs().nan_to_num(math.inf, math.inf)
        allowed = error.where(beyond(actual) & ~wrong, allowed)
    native = oracle.reference.native.get(name) if tolerance.form == "auto" else None
    other = native.to(dtype) if native is not None and beyond(native.to(dtype)).any() else None
    return Bounds(golden, allowed.view(expected.shape) if allowed.any() else None, other)
