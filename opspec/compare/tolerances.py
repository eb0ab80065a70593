"""The tolerance forms. Each accepts some of an output's mismatches, and may tell its resolution."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch
from torch import Tensor

from opspec.compare import auto
from opspec.compare.auto import Comparison
from opspec.compare.mismatches import Allowed
from opspec.compare.standalone import TORCH_DEFAULTS
from opspec.oracle.bound import Places
from opspec.oracle.reference import flat
from opspec.tensors import inexact, parts, rounded, ulp, widened
from opspec.verdict import stop

ASCEND = {torch.float16: 2.0**-10, torch.bfloat16: 2.0**-7, torch.float32: 2.0**-13, torch.float64: 2.0**-13}


def _within(c: Comparison, allowed: Allowed) -> float | None:
    c.left.accept_within(allowed)
    at = c.left.studied
    relative = (allowed(at) / widened(c.left.expected[at]).abs()).nan_to_num(math.inf, math.inf)
    least = (
        float(relative.kthvalue(1 + int(c.tolerance.may_miss * len(relative))).values) if len(relative) else math.inf
    )
    return max(least, torch.finfo(c.left.dtype).eps) if least < 1e300 else None


def _close(c: Comparison, rtol: float, atol: float) -> float | None:
    return _within(c, lambda at: atol + rtol * widened(c.left.expected[at]).abs())


def _ulps(c: Comparison) -> float | None:
    def allowed(at: Places) -> Tensor:
        actual, expected = widened(c.left.actual[at]), widened(c.left.expected[at])
        nearest = widened(rounded(expected, c.left.dtype))
        # Counted from the correctly rounded value, as maths libraries state their errors.
        half, beyond = (nearest - expected).abs(), (actual - nearest).abs() < (actual - expected).abs()
        return c.tolerance.limit * ulp(nearest.abs(), c.left.dtype.to_real()) + half.where(beyond, -half)

    return _within(c, allowed)


def _torch_error(c: Comparison) -> float | None:
    reference = c.oracle.reference
    if not (reference.precision and reference.native):
        raise stop("golden", "`torch_error` needs a golden that runs both in float64 and at the case's own dtypes")
    errors = (widened(rounded(flat(reference.native[c.name]), c.left.dtype)) - c.left.expected).abs().nan_to_num_(0, 0)
    return _close(c, 0.0, c.tolerance.limit * float(errors.max()) if len(errors) else 0.0)


def _as_a_whole(c: Comparison, complaint: Callable[[Tensor, Tensor], str | None]) -> None:
    """Judge the finite elements together. A wrong NaN or infinity stays a mismatch."""
    left = c.left
    finite = left.actual.isfinite() & left.expected.isfinite()
    if not (left.mask & finite).any():
        return
    if words := complaint(widened(left.actual[finite]), widened(left.expected[finite])):
        left.symptom = c.tolerance.form, words
    else:
        left.accept_within(lambda at: torch.where(finite[at], math.inf, 0.0))


def _rms(c: Comparison) -> float:
    def complaint(actual: Tensor, expected: Tensor) -> str | None:
        ratio = float((actual - expected).norm() / expected.norm())
        return (
            None
            if ratio <= c.tolerance.limit
            else f"has an RMS error of {ratio:.3g} of its RMS, over {c.tolerance.limit:g}"
        )

    _as_a_whole(c, complaint)
    return c.tolerance.limit


def _cosine(c: Comparison) -> None:
    def complaint(actual: Tensor, expected: Tensor) -> str | None:
        cosine = float(((parts(actual) * parts(expected)).sum() / actual.norm() / expected.norm()).nan_to_num(0))
        return (
            None
            if cosine >= c.tolerance.limit
            else f"has a cosine similarity of {cosine:.7g}, under {c.tolerance.limit:g}"
        )

    _as_a_whole(c, complaint)


def _ascend(c: Comparison) -> float:
    limit = ASCEND.get(c.left.dtype.to_real(), torch.finfo(c.left.dtype).eps)

    def complaint(actual: Tensor, expected: Tensor) -> str | None:
        errors = (actual - widened(rounded(expected, c.left.dtype))).abs() / (expected.abs() + 1e-7)
        mean, worst = float(errors.mean()), float(errors.max())
        words = f"has relative errors of {mean:.2g} (mean) and {worst:.2g} (worst), against {limit:.2g} and 10x that"
        return None if mean < limit and worst < 10 * limit else words

    _as_a_whole(c, complaint)
    return limit


EXPLICIT: dict[str, Callable[[Comparison], float | None]] = {
    "exact": lambda c: torch.finfo(c.left.dtype).eps,
    "close": lambda c: _close(c, c.tolerance.rtol, c.tolerance.atol),
    "ulp": _ulps,
    "torch": lambda c: _close(c, *TORCH_DEFAULTS.get(c.left.dtype.to_real(), (0, 0))),
    "torch_error": _torch_error,
    "rms": _rms,
    "cosine": _cosine,
    "ascend": _ascend,
}


def apply(c: Comparison) -> float | None:
    """Gives the resolution of an explicit form, where it means something."""
    left, tolerance, resolution = c.left, c.tolerance, None
    if tolerance.form != "auto":
        resolution = EXPLICIT[tolerance.form](c) if inexact(left.dtype) else None
        auto.flushed(c)
    elif inexact(left.dtype) or c.oracle.reference.floats:
        auto.apply(c)
    if 0 < left.count <= tolerance.may_miss * left.size and not left.symptom:
        left.set_aside(left.actual.isfinite() & left.expected.isfinite())
    if tolerance.signed_zero and inexact(left.dtype) and not left.count:
        actual, expected = parts(left.actual), parts(rounded(left.expected, left.dtype))
        wrong = (actual == 0) & (expected == 0) & (actual.signbit() != expected.signbit())
        left.mark(wrong.any(-1) if left.dtype.is_complex else wrong)
        left.symptom = "signed zero", "has zeros of the wrong sign"
    return resolution
