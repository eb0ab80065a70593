"""Each tolerance form: it clears the mismatches that it accepts."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

from opspec.compare.mismatches import Mismatches, Places
from opspec.oracle import nonfinite
from opspec.oracle.dispatch_modes import low_bits
from opspec.oracle.error_bounds import ALL_TERMS, Precision, allowed_errors, last_places
from opspec.oracle.op_traits import UNPROBED
from opspec.oracle.oracle import Oracle
from opspec.spec.op import Tolerance
from opspec.tensors import inexact, parts, rounded, same, ulp, widened
from opspec.verdict import stop

FLUSHED = "subnormals are flushed to zero; `subnormals: exact` would forbid that"
LIMIT = "gives the limit at an infinite input, where the golden gives NaN"
NAIVE = "the golden overflows even in float64 where the kernel does not, so those elements are not judged"
UNDECIDED = "the case does not fit in memory: only the probes could tell whether an overflow explains the result"
# The defaults of torch.testing.assert_close: rtol, atol. Other dtypes must be equal.
TORCH_DEFAULTS = {
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (1.6e-2, 1e-5),
    torch.float32: (1.3e-6, 1e-5),
    torch.float64: (1e-7, 1e-7),
}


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
    if tolerance.form == "auto":
        _auto(mismatches, name, oracle, tolerance)
        return
    if inexact(mismatches.dtype):
        EXPLICIT[tolerance.form](mismatches, tolerance)
    _flushes(mismatches, name, oracle, tolerance)


def _flushes(mismatches: Mismatches, name: str, oracle: Oracle, tolerance: Tolerance) -> None:
    if not mismatches.count or tolerance.subnormals == "exact":
        return
    answer = (nonfinite.flushed(oracle.perturbations) or {}).get(name)
    if inexact(mismatches.dtype) and mismatches.dtype.itemsize > 1:
        tiny = torch.finfo(mismatches.dtype).tiny
        for wanted in (mismatches.expected, *(() if answer is None else (answer.reshape(-1),))):
            mismatches.accept(lambda at, w=wanted: (mismatches.actual[at] == 0) & (w[at].abs() < tiny), FLUSHED)  # type: ignore[misc]
    if answer is not None:
        mismatches.accept_equal(answer, FLUSHED)
        if mismatches.allowed:
            mismatches.accept_within(mismatches.allowed, answer, FLUSHED)


def _plainly_rounds(mismatches: Mismatches, oracle: Oracle) -> bool:
    """Whether the golden makes more bits than its inputs have, which spares the probes."""
    floats = oracle.reference.floats
    if (
        not floats
        or parts(mismatches.expected).dtype != torch.float64
        or any(parts(t).element_size() > 4 for t in floats)
    ):
        return False
    return bool(low_bits(mismatches.expected[: 2**16], 24).any())


def _rounds_in_probes(mismatches: Mismatches, oracle: Oracle) -> bool:
    if UNPROBED in oracle.rounding():
        mismatches.notes.append("too large to probe: the op is taken to round")
    return bool(oracle.rounding())


def _auto(mismatches: Mismatches, name: str, oracle: Oracle, tolerance: Tolerance) -> None:
    reference, perturbations = oracle.reference, oracle.perturbations
    floating = inexact(mismatches.dtype)
    rounds = (
        tolerance.compute is not None or _plainly_rounds(mismatches, oracle) or _rounds_in_probes(mismatches, oracle)
    )
    if rounds and floating:
        mismatches.accept_within(lambda at: last_places(widened(mismatches.expected[at]), mismatches.dtype.to_real()))
    if mismatches.count and name in reference.native:
        mismatches.accept_equal(reference.native[name])
    if not mismatches.count:
        return
    precision = Precision.of(reference, mismatches.dtype, tolerance)
    _flushes(mismatches, name, oracle, tolerance)
    if mismatches.dtype.is_complex:  # libraries disagree on which part of a complex infinity is NaN
        mismatches.accept(
            lambda at: (
                ~mismatches.actual[at].isfinite() & ~rounded(mismatches.expected[at], mismatches.dtype).isfinite()
            )
        )
    if rounds and floating and mismatches.count:
        bounds = allowed_errors(
            perturbations, name, precision, oracle.fans[name], lambda: oracle.order_matters(name) is not False
        )
        for stage, bound in enumerate(bounds):
            mismatches.accept_within(bound.__getitem__)
            if stage >= ALL_TERMS and name in reference.native:
                # The op may mean something else at its own dtypes, as with an eps that follows the dtype.
                mismatches.accept_within(bound.__getitem__, reference.native[name])
            _flushes(mismatches, name, oracle, tolerance)
            if not mismatches.count or (stage == ALL_TERMS and mismatches.far_beyond(bound)):
                break
    if mismatches.count and (narrow := perturbations.at(precision.inner)):
        mismatches.accept_equal(narrow[name])
    if mismatches.count and floating and (paths := nonfinite.limits(perturbations)):
        _limit(mismatches, *(path[name].reshape(-1) for path in paths))
    if mismatches.count and rounds and not floating:
        # An integer made from a rounded float, as in quantisation, may fall on either side of a tie.
        for outputs in perturbations.once(
            ("ties", precision), lambda: list(perturbations.jittered(8 * precision.eps, 24, 12))
        ):
            mismatches.accept_equal(outputs[name])
    if mismatches.count and (undefined := nonfinite.slopes_at_nan(perturbations, name)) is not None:
        mismatches.unjudged += mismatches.accept(undefined.__getitem__)
    if mismatches.count and rounds and floating:
        if (lost := nonfinite.lost_by_golden(perturbations, name)) is not None:
            mismatches.unjudged += mismatches.accept((lost & mismatches.actual.isfinite()).__getitem__, NAIVE)
        order_matters = oracle.order_matters(name)
        _set_aside(mismatches, name, oracle, precision, bool(order_matters))
        if mismatches.count and order_matters is None:
            _set_aside(mismatches, name, oracle, precision, True)
            if not mismatches.count:
                raise stop("memory", UNDECIDED, "memory")


def _set_aside(mismatches: Mismatches, name: str, oracle: Oracle, precision: Precision, order_matters: bool) -> None:
    for mask in nonfinite.unjudgeable(
        oracle.perturbations, name, precision, order_matters, oracle.fans[name].reduces, mismatches.actual
    ):
        mismatches.unjudged += mismatches.accept(mask.__getitem__)
        if not mismatches.count:
            return


def _limit(mismatches: Mismatches, one: Tensor, other: Tensor) -> None:
    eps = torch.finfo(mismatches.dtype).eps

    def right(at: Places) -> Tensor:
        actual, ends = mismatches.actual[at], [rounded(path[at], mismatches.dtype) for path in (one, other)]
        near = [same(actual, end) | (((actual - end).abs() <= 16 * eps * end.abs()) & end.isfinite()) for end in ends]
        return mismatches.expected[at].isnan() & near[0] & near[1]

    mismatches.accept(right, LIMIT)
