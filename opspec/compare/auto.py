"""The `auto` tolerance: rules that each accept some of an output's mismatches, or set them aside as not judged."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from opspec.compare.mismatches import Mismatches, Places
from opspec.oracle import nonfinite
from opspec.oracle.dispatch_modes import low_bits
from opspec.oracle.error_bounds import ALL_TERMS, Precision, allowed_errors, last_places
from opspec.oracle.op_traits import UNPROBED
from opspec.oracle.oracle import Oracle
from opspec.spec.op import Tolerance
from opspec.tensors import inexact, parts, rounded, same, widened
from opspec.verdict import stop

FLUSHED = "subnormals are flushed to zero; `subnormals: exact` would forbid that"
LIMIT = "gives the limit at an infinite input, where the golden gives NaN"
NAIVE = "the golden overflows even in float64 where the kernel does not, so those elements are not judged"
UNDECIDED = "the case does not fit in memory: only the probes could tell whether an overflow explains the result"


@dataclass
class Comparison:
    left: Mismatches
    name: str
    oracle: Oracle
    tolerance: Tolerance

    @cached_property
    def precision(self) -> Precision:
        return Precision.of(self.oracle.reference, self.left.dtype, self.tolerance)

    @cached_property
    def rounds(self) -> bool:
        floats, expected = self.oracle.reference.floats, self.left.expected
        short = floats and all(parts(t).element_size() <= 4 for t in floats) and parts(expected).dtype == torch.float64
        # A result with more bits than float32 has must have been rounded, which spares the probes.
        if self.tolerance.compute is not None or (short and low_bits(expected[: 2**16], 24).any()):
            return True
        if UNPROBED in self.oracle.rounding():
            self.left.notes.append("too large to probe: the op is taken to round")
        return bool(self.oracle.rounding())

    @property
    def is_rounded_float(self) -> bool:
        return self.rounds and inexact(self.left.dtype)


def within_last_places(c: Comparison) -> None:
    if c.is_rounded_float:
        c.left.accept_within(lambda at: last_places(widened(c.left.expected[at]), c.left.dtype.to_real()))


def native_golden(c: Comparison) -> None:
    if c.name in c.oracle.reference.native:
        c.left.accept_equal(c.oracle.reference.native[c.name])


def flushed(c: Comparison) -> None:
    left = c.left
    if not left.count or c.tolerance.subnormals == "exact":
        return
    answer = (nonfinite.flushed(c.oracle.perturbations) or {}).get(c.name)
    if inexact(left.dtype) and left.dtype.itemsize > 1:
        tiny = torch.finfo(left.dtype).tiny
        for right in (left.expected, *(() if answer is None else (answer.reshape(-1),))):
            left.accept(lambda at, w=right: (left.actual[at] == 0) & (w[at].abs() < tiny), FLUSHED)  # type: ignore[misc]
    if answer is not None:
        left.accept_equal(answer, FLUSHED)
        if left.allowed:
            left.accept_within(left.allowed, answer, FLUSHED)


def complex_infinity(c: Comparison) -> None:
    """Libraries disagree on which part of a complex infinity is NaN."""
    if (left := c.left).dtype.is_complex:
        left.accept(lambda at: ~left.actual[at].isfinite() & ~rounded(left.expected[at], left.dtype).isfinite())


def within_bound(c: Comparison) -> None:
    if not c.is_rounded_float:
        return
    left, oracle, name = c.left, c.oracle, c.name
    fan, order_matters = oracle.fans[name], lambda: oracle.order_matters(name) is not False
    for stage, bound in enumerate(allowed_errors(oracle.perturbations, name, c.precision, fan, order_matters)):
        left.accept_within(bound.__getitem__)
        if stage >= ALL_TERMS and name in oracle.reference.native:
            # The op may mean something else at its own dtypes, as with an eps that follows the dtype.
            left.accept_within(bound.__getitem__, oracle.reference.native[name])
        flushed(c)
        if not left.count or (stage == ALL_TERMS and left.far_beyond(bound)):
            break


def float32_golden(c: Comparison) -> None:
    if narrow := c.oracle.perturbations.at(c.precision.inner):
        c.left.accept_equal(narrow[c.name])


def limit_at_infinity(c: Comparison) -> None:
    left = c.left

    def right(at: Places) -> Tensor:
        actual, ends = left.actual[at], [rounded(path[c.name].reshape(-1)[at], left.dtype) for path in paths]
        rtol = 16 * torch.finfo(left.dtype).eps
        near = [same(actual, end) | (((actual - end).abs() <= rtol * end.abs()) & end.isfinite()) for end in ends]
        return left.expected[at].isnan() & near[0] & near[1]

    if inexact(left.dtype) and (paths := nonfinite.limits(c.oracle.perturbations)):
        left.accept(right, LIMIT)


def either_side_of_a_tie(c: Comparison) -> None:
    if c.rounds and not inexact(c.left.dtype):
        runs, key = c.oracle.perturbations, ("ties", c.precision)
        for outputs in runs.once(key, lambda: list(runs.jittered(8 * c.precision.eps, 24, 12))):
            c.left.accept_equal(outputs[c.name])


def gradient_at_nan(c: Comparison) -> None:
    if (undefined := nonfinite.slopes_at_nan(c.oracle.perturbations, c.name)) is not None:
        c.left.unjudged += c.left.accept(undefined.__getitem__)


def golden_overflows(c: Comparison) -> None:
    if c.is_rounded_float and (lost := nonfinite.lost_by_golden(c.oracle.perturbations, c.name)) is not None:
        c.left.unjudged += c.left.accept((lost & c.left.actual.isfinite()).__getitem__, NAIVE)


def kernel_may_overflow(c: Comparison) -> None:
    if not c.is_rounded_float:
        return
    left, order_matters, sums = c.left, c.oracle.order_matters(c.name), c.oracle.fans[c.name].reduces
    for assumed in (False, True) if order_matters is None else (order_matters,):
        for mask in nonfinite.unjudgeable(c.oracle.perturbations, c.name, c.precision, assumed, sums, left.actual):
            left.unjudged += left.accept(mask.__getitem__)
            if not left.count and assumed and order_matters is None:
                raise stop("memory", UNDECIDED, "memory")
            if not left.count:
                return


RULES = (
    *(within_last_places, native_golden, flushed, complex_infinity, within_bound, float32_golden),
    *(limit_at_infinity, either_side_of_a_tie, gradient_at_nan, golden_overflows, kernel_may_overflow),
)


def apply(comparison: Comparison) -> None:
    for rule in RULES:
        if comparison.left.count:
            rule(comparison)
