"""Each tolerance form: it clears the suspects that it accepts."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

from opspec.judge.suspects import Places, Suspects
from opspec.oracle import doubts
from opspec.oracle.bounds import ALL_TERMS, Precision, allowed_errors, last_places
from opspec.oracle.modes import low_bits
from opspec.oracle.oracle import Oracle
from opspec.oracle.traits import UNPROBED
from opspec.spec.model import Tolerance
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


def _close(suspects: Suspects, rtol: float, atol: float) -> None:
    suspects.clear_within(lambda at: atol + rtol * widened(suspects.best[at]).abs())


def _ulps(suspects: Suspects, count: float) -> None:
    def allowed(at: Places) -> Tensor:
        best = widened(suspects.best[at])
        nearest = widened(rounded(best, suspects.dtype))
        # Counted from the correctly rounded value, as maths libraries state their errors.
        lies_beyond = (widened(suspects.got[at]) - nearest).abs() < (widened(suspects.got[at]) - best).abs()
        half = (nearest - best).abs()
        return count * ulp(nearest.abs(), suspects.dtype.to_real()) + half.where(lies_beyond, -half)

    suspects.clear_within(allowed)


EXPLICIT: dict[str, Callable[[Suspects, Tolerance], None]] = {
    "exact": lambda suspects, tolerance: None,
    "close": lambda suspects, tolerance: _close(suspects, tolerance.rtol, tolerance.atol),
    "ulp": lambda suspects, tolerance: _ulps(suspects, tolerance.ulp),
    "torch": lambda suspects, tolerance: _close(suspects, *TORCH_DEFAULTS.get(suspects.dtype.to_real(), (0, 0))),
}


def apply(suspects: Suspects, name: str, oracle: Oracle, tolerance: Tolerance) -> None:
    if not suspects.count or not (inexact(suspects.dtype) or oracle.reference.floats):
        return
    if tolerance.form == "auto":
        _auto(suspects, name, oracle, tolerance)
        return
    if inexact(suspects.dtype):
        EXPLICIT[tolerance.form](suspects, tolerance)
    _flushes(suspects, name, oracle, tolerance)


def _flushes(suspects: Suspects, name: str, oracle: Oracle, tolerance: Tolerance) -> None:
    if not suspects.count or tolerance.subnormals == "exact":
        return
    answer = (doubts.flushed(oracle.lab) or {}).get(name)
    if inexact(suspects.dtype) and suspects.dtype.itemsize > 1:
        tiny = torch.finfo(suspects.dtype).tiny
        for wanted in (suspects.best, *(() if answer is None else (answer.reshape(-1),))):
            suspects.clear(lambda at, w=wanted: (suspects.got[at] == 0) & (w[at].abs() < tiny), FLUSHED)  # type: ignore[misc]
    if answer is not None:
        suspects.clear_equal(answer, FLUSHED)
        if suspects.allowed:
            suspects.clear_within(suspects.allowed, answer, FLUSHED)


def _plainly_rounds(suspects: Suspects, oracle: Oracle) -> bool:
    """Whether the golden makes more bits than its inputs have, which spares the probes."""
    floats = oracle.reference.floats
    if not floats or parts(suspects.best).dtype != torch.float64 or any(parts(t).element_size() > 4 for t in floats):
        return False
    return bool(low_bits(suspects.best[: 2**16], 24).any())


def _rounds_in_probes(suspects: Suspects, oracle: Oracle) -> bool:
    if UNPROBED in oracle.rounding():
        suspects.notes.append("too large to probe: the op is taken to round")
    return bool(oracle.rounding())


def _auto(suspects: Suspects, name: str, oracle: Oracle, tolerance: Tolerance) -> None:
    reference, lab = oracle.reference, oracle.lab
    floating = inexact(suspects.dtype)
    rounds = tolerance.compute is not None or _plainly_rounds(suspects, oracle) or _rounds_in_probes(suspects, oracle)
    if rounds and floating:
        suspects.clear_within(lambda at: last_places(widened(suspects.best[at]), suspects.dtype.to_real()))
    if suspects.count and name in reference.own:
        suspects.clear_equal(reference.own[name])
    if not suspects.count:
        return
    precision = Precision.of(reference, suspects.dtype, tolerance)
    _flushes(suspects, name, oracle, tolerance)
    if suspects.dtype.is_complex:  # libraries disagree on which part of a complex infinity is NaN
        suspects.clear(lambda at: ~suspects.got[at].isfinite() & ~rounded(suspects.best[at], suspects.dtype).isfinite())
    if rounds and floating and suspects.count:
        bounds = allowed_errors(
            lab, name, precision, oracle.fans[name], lambda: oracle.order_matters(name) is not False
        )
        for stage, bound in enumerate(bounds):
            suspects.clear_within(bound.__getitem__)
            if stage >= ALL_TERMS and name in reference.own:
                # The op may mean something else at its own dtypes, as with an eps that follows the dtype.
                suspects.clear_within(bound.__getitem__, reference.own[name])
            _flushes(suspects, name, oracle, tolerance)
            if not suspects.count or (stage == ALL_TERMS and suspects.far_beyond(bound)):
                break
    if suspects.count and (narrow := lab.at(precision.inner)):
        suspects.clear_equal(narrow[name])
    if suspects.count and floating and (paths := doubts.limits(lab)):
        _limit(suspects, *(path[name].reshape(-1) for path in paths))
    if suspects.count and rounds and not floating:
        # An integer made from a rounded float, as in quantisation, may fall on either side of a tie.
        for outputs in lab.once(("ties", precision), lambda: list(lab.jittered(8 * precision.eps, 24, 12))):
            suspects.clear_equal(outputs[name])
    if suspects.count and (undefined := doubts.slopes_at_nan(lab, name)) is not None:
        suspects.unjudged += suspects.clear(undefined.__getitem__)
    if suspects.count and rounds and floating:
        if (lost := doubts.lost_by_golden(lab, name)) is not None:
            suspects.unjudged += suspects.clear((lost & suspects.got.isfinite()).__getitem__, NAIVE)
        order_matters = oracle.order_matters(name)
        _set_aside(suspects, name, oracle, precision, bool(order_matters))
        if suspects.count and order_matters is None:
            _set_aside(suspects, name, oracle, precision, True)
            if not suspects.count:
                raise stop("memory", UNDECIDED, "memory")


def _set_aside(suspects: Suspects, name: str, oracle: Oracle, precision: Precision, order_matters: bool) -> None:
    for mask in doubts.unjudgeable(oracle.lab, name, precision, order_matters, oracle.fans[name].reduces, suspects.got):
        suspects.unjudged += suspects.clear(mask.__getitem__)
        if not suspects.count:
            return


def _limit(suspects: Suspects, one: Tensor, other: Tensor) -> None:
    eps = torch.finfo(suspects.dtype).eps

    def right(at: Places) -> Tensor:
        got, ends = suspects.got[at], [rounded(path[at], suspects.dtype) for path in (one, other)]
        near = [same(got, end) | (((got - end).abs() <= 16 * eps * end.abs()) & end.isfinite()) for end in ends]
        return suspects.best[at].isnan() & near[0] & near[1]

    suspects.clear(right, LIMIT)
