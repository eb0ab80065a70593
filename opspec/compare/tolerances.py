"""Each tolerance form: it clears the mismatches that it accepts."""

from __future__ import annotations

from collections.abc import Callable

from torch import Tensor

from opspec.compare import auto
from opspec.compare.mismatches import Mismatches, Places
from opspec.compare.standalone import TORCH_DEFAULTS
from opspec.oracle.oracle import Oracle
from opspec.spec.op import Tolerance
from opspec.tensors import inexact, rounded, ulp, widened


def _close(mismatches: Mismatches, rtol: float, atol: float) -> None:
    mismatches.accept_within(lambda at: atol + rtol * widened(mismatches.expected[at]).abs())


def _ulps(mismatches: Mismatches, count: float) -> None:
    def allowed(at: Places) -> Tensor:
        expected = widened(mismatches.expected[at])
        nearest = widened(rounded(expected, mismatches.dtype))
        # Counted from the correctly rounded value, as maths libraries state their errors.
        lies_beyond = (widened(mismatches.actual[at]) - nearest).abs() < (
            widened(mismatches.actual[at]) - expected
        ).abs()
        half = (nearest - expected).abs()
        return count * ulp(nearest.abs(), mismatches.dtype.to_real()) + half.where(lies_beyond, -half)

    mismatches.accept_within(allowed)


EXPLICIT: dict[str, Callable[[Mismatches, Tolerance], None]] = {
    "exact": lambda mismatches, tolerance: None,
    "close": lambda mismatches, tolerance: _close(mismatches, tolerance.rtol, tolerance.atol),
    "ulp": lambda mismatches, tolerance: _ulps(mismatches, tolerance.ulp),
    "torch": lambda mismatches, tolerance: _close(mismatches, *TORCH_DEFAULTS.get(mismatches.dtype.to_real(), (0, 0))),
}


def apply(mismatches: Mismatches, name: str, oracle: Oracle, tolerance: Tolerance) -> None:
    if not mismatches.count or not (inexact(mismatches.dtype) or oracle.reference.floats):
        return
    comparison = auto.Comparison(mismatches, name, oracle, tolerance)
    if tolerance.form == "auto":
        auto.apply(comparison)
        return
    if inexact(mismatches.dtype):
        EXPLICIT[tolerance.form](mismatches, tolerance)
    auto.flushed(comparison)
