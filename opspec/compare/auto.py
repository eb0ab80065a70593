"""The `auto` tolerance: rules that each accept some of an output's mismatches, or set them aside as not judged."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from opspec.compare.mismatches import Mismatches
from opspec.compare.whole_tensor import one_sided, too_noisy_or_scaled
from opspec.containers import leaves
from opspec.oracle import nonfinite
from opspec.oracle.bound import Bound, last_places
from opspec.oracle.noise import low_bits
from opspec.oracle.op_traits import FEW, UNPROBED
from opspec.oracle.oracle import Oracle
from opspec.oracle.precision import Precision
from opspec.oracle.reference import flat
from opspec.oracle.spread import STAGES, spreads, trace_of
from opspec.spec.op import Tolerance
from opspec.tensors import inexact, is_discrete, parts, rounded, same, widened

FLUSHED = "subnormals are flushed to zero; `subnormals: exact` would forbid that"
LIMIT = "is finite where the golden's NaN comes from an input on which the result does not depend"
MEASURED = 2**21  # elements; a larger output is not worth the memory of an imitation for its resolution alone
# The hardware that flushes the subnormals of wider floats keeps float16's, and long softmaxes consist of them.
FLUSHING = {None: (torch.bfloat16, torch.float32, torch.float64), "exact": ()}
FLUSHING["flush"] = (*FLUSHING[None], torch.float16)


@dataclass
class Comparison:
    left: Mismatches
    name: str
    oracle: Oracle
    tolerance: Tolerance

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
    def has_bound(self) -> bool:
        return not is_discrete(self.left.dtype) and self.rounds

    @cached_property
    def declared(self) -> Precision:
        return Precision.of(self.oracle.reference.floats, self.left.dtype, self.tolerance.compute)

    @cached_property
    def precision(self) -> Precision:
        """A wide output of 16-bit inputs is held to float32, unless 16-bit values are part of making it."""
        fine, oracle, left = self.declared, self.oracle, self.left
        if fine == fine.coarse():
            return fine
        spread = spreads(oracle, fine, 4 if is_discrete(left.dtype) else 1)[self.name]
        native, at = flat(oracle.reference.native.get(self.name, left.expected)), left.studied
        if is_discrete(left.dtype):
            golden_is_coarse = ((native != left.expected) & ~spread.unsettled).any()
        else:
            norm = spread.norm[at] + left.expected[at].abs() * fine.step + torch.finfo(fine.arithmetic).tiny
            golden_is_coarse = ((native[at] - left.expected[at]).abs() > 64 * norm).double().mean() > 0.25
        return fine.coarse() if trace_of(oracle).coarse or golden_is_coarse else fine

    def bound(self, runs: int) -> Bound:
        precision, flushes = self.precision if runs else self.declared, self.tolerance.subnormals != "exact"
        key = self.name, precision, runs, flushes, self.declared.inputs
        return self.oracle.reference.once(key, lambda: Bound(self.oracle, *key))


def within_last_places(c: Comparison) -> None:
    if c.has_bound:
        c.left.accept_within(lambda at: last_places(c.left.expected[at], c.left.dtype))


def native_golden(c: Comparison) -> None:
    """The op may mean something else at its own dtypes, as `x == 0.1` does."""
    if c.name in c.oracle.reference.native:
        c.left.accept_equal(c.oracle.reference.native[c.name])


def flushed(c: Comparison) -> None:
    left, dtypes = c.left, FLUSHING[c.tolerance.subnormals]
    answer = nonfinite.flushed(c.oracle.reference, c.name, dtypes) if left.count else None
    if left.dtype.to_real() in dtypes:
        tiny = torch.finfo(left.dtype).tiny
        for right in (left.expected, *(() if answer is None else (answer,))):
            left.accept(lambda at, w=right: (left.actual[at] == 0) & (w[at].abs() < tiny), FLUSHED)  # type: ignore[misc]
    if answer is not None:
        left.accept_equal(answer, FLUSHED)
        if left.allowed:
            left.accept_within(left.allowed, answer, FLUSHED)


def complex_infinity(c: Comparison) -> None:
    """Libraries disagree on which part of a complex infinity is NaN."""
    if (left := c.left).dtype.is_complex:
        left.accept(lambda at: ~left.actual[at].isfinite() & ~rounded(left.expected[at], left.dtype).isfinite())


def within_bound(c: Comparison, stages: tuple[int, ...] = STAGES[:2]) -> None:
    for runs in stages if c.has_bound else ():
        at, errors = c.left.finite_errors()
        if not len(at):
            return
        # So many so far off will not be accepted by a sharper estimate of the bound.
        if runs > 4 and (errors > 16 * c.bound(runs // 2).allowed(at)).sum() >= max(8, c.left.size // 8):
            return
        c.left.accept_within(c.bound(runs).allowed)
        flushed(c)


def within_bound_of_all_runs(c: Comparison) -> None:
    """The rules before this one cost fewer runs of the golden."""
    within_bound(c, STAGES[2:])


def float32_golden(c: Comparison) -> None:
    """Where it cancels to 0, float64 has cancelled too, and a better kernel does not."""
    if (answer := c.oracle.reference.at(c.declared.arithmetic).get(c.name)) is not None:
        c.left.accept_equal(answer)
    if c.has_bound and c.tolerance.subnormals != "exact" and c.name in (narrow := c.oracle.reference.at(torch.float32)):
        actual, expected, zero = c.left.actual, c.left.expected, flat(narrow[c.name]) == 0
        c.left.accept(lambda at: zero[at] & ((actual[at] - expected[at]).abs() <= 2.0**-48))


def either_side_of_a_tie(c: Comparison) -> None:
    """An integer or float8 that a correct kernel's rounding can change, as in quantisation, has no one right value."""
    left = c.left
    if not (is_discrete(left.dtype) and c.rounds):
        return
    error = (left.actual.double() - rounded(left.expected, left.dtype).double()).abs()
    for runs in STAGES[2:]:
        if left.count:
            spread = spreads(c.oracle, c.precision, runs)[c.name]
            # The runs need not have tried every combination of ties. No reach means that one of them gave NaN.
            left.set_aside(spread.unsettled & ((error <= 3 * spread.reach) | (spread.reach == 0)))


def _near(c: Comparison, one: Tensor, other: Tensor) -> Tensor:
    if is_discrete(c.left.dtype):
        return same(rounded(one, c.left.dtype), rounded(other, c.left.dtype))
    eps = max(torch.finfo(c.left.dtype).eps * 4, c.declared.eps * 64)
    one, other = (widened(rounded(t, c.left.dtype)) for t in (one, other))
    return same(one, other) | (((one - other).abs() <= eps * other.abs() + 1e-80) & other.isfinite())


def either_side_of_a_kink(c: Comparison) -> None:
    """The branch that is taken shows in a gradient, and in whether a NaN beside it gets through."""
    left, reference = c.left, c.oracle.reference
    gradient = c.name.endswith(".grad")
    if gradient or (c.has_bound and not reference.finite):
        branching = left.actual.isfinite() if gradient else ~(left.actual.isfinite() & left.expected.isfinite())
        for answer in nonfinite.beside(reference, c.name) if (left.mask & branching).any() else ():
            left.accept((branching & _near(c, left.actual, answer)).__getitem__)


def gradient_at_nan(c: Comparison) -> None:
    """It shows only which branch was taken, and in torch that varies with the place."""
    owner = dict(leaves(c.oracle.reference.values)).get(c.name.removesuffix(".grad"))
    if c.name.endswith(".grad") and owner is not None and owner.layout == torch.strided:
        c.left.set_aside(flat(owner).isnan().to(c.left.mask.device))


def independent_of_nonfinite(c: Comparison) -> None:
    """The golden's NaN is not owed where any number in the input's place gives the same result, as under a mask."""
    left = c.left
    if not (inexact(left.dtype) and (right := left.mask & left.expected.isnan()).any()):
        return
    if not (answers := nonfinite.with_stand_ins(c.oracle.reference, c.name)):
        return
    if c.has_bound and c.oracle.terms(c.name) > FEW:  # the bound of a sum is not known where it is NaN
        for answer in answers:
            right &= _near(c, answer, answers[0]) & rounded(answer, left.dtype).isfinite()
        left.set_aside(right & left.actual.isfinite())
    elif c.rounds or not c.oracle.reference.has_nan:
        for answer in answers:
            right &= _near(c, left.actual, answer)
        left.accept(right.__getitem__, LIMIT)


def nonfinite_shows(c: Comparison) -> None:
    """It may show as another kind in another order of steps, and as NaN all along the axes that are summed over."""
    left, oracle = c.left, c.oracle
    if oracle.reference.finite or left.dtype == torch.bool or not c.rounds:
        return
    if not inexact(left.dtype):  # it has no way to show one
        for answer in nonfinite.with_stand_ins(oracle.reference, c.name):
            left.set_aside(answer != left.expected)
        return
    if (other_kind := left.mask & ~left.actual.isfinite() & ~left.expected.isfinite()).any() and oracle.has_steps():
        left.set_aside(other_kind)
    elif (other_kind & left.expected.isnan()).any() and oracle.terms(c.name) > FEW:  # inf - inf in only one formula
        left.set_aside(other_kind & left.expected.isnan() & (not oracle.reference.has_nan))
    spreading = left.actual.isnan() & left.expected.isfinite()
    if (left.mask & spreading).any() and not nonfinite.has_finite_limit(oracle.reference):
        left.set_aside(spreading & nonfinite.along_sums(oracle, c.name))


def _overflows(c: Comparison) -> Iterator[Tensor]:
    yield from nonfinite.overflows(c.oracle, c.name, c.declared.arithmetic, c.left.actual, c.left.mask)
    if not c.oracle.reference.giant and c.oracle.order_matters(c.name):
        # Rounding alone decides whether these are finite, as in 0 / 0 of differences.
        yield spreads(c.oracle, c.precision, 4)[c.name].unsettled


def overflow_on_the_way(c: Comparison) -> None:
    for mask in _overflows(c) if inexact(c.left.dtype) and c.rounds else ():
        c.left.set_aside(mask)
        if not c.left.count:
            return


def residue_of_a_row(c: Comparison) -> None:
    """The backward of x - max(x) gives one element of a row the rounding errors of them all."""
    left = c.left
    if c.name.endswith(".grad") and c.has_bound and left.shape and trace_of(c.oracle).sums:
        wrong = left.mask.view(-1, left.shape[-1]).sum(-1, keepdim=True)
        if ((wrong > 0) & (wrong <= 2)).any():
            allowed = c.bound(STAGES[-1]).allowed(slice(None)).view(-1, left.shape[-1]).nan_to_num(0.0, 0.0)
            total = torch.linalg.vector_norm(allowed, dim=-1, keepdim=True).where(wrong <= 2, 0)
            left.accept(((left.actual - left.expected).abs() <= total.expand_as(allowed).flatten()).__getitem__)


RULES = (
    *(within_last_places, native_golden, flushed, complex_infinity, within_bound, either_side_of_a_tie),
    *(gradient_at_nan, nonfinite_shows, independent_of_nonfinite, either_side_of_a_kink),
    *(float32_golden, overflow_on_the_way, within_bound_of_all_runs, residue_of_a_row),
)


def apply(c: Comparison) -> None:
    """Leaves the mismatches that no rule accepts, or all of them if the output is wrong as a whole."""
    left = c.left
    for rule in RULES:
        if left.count:
            rule(c)
    if left.count or not (inexact(left.dtype) and left.differing) or _nearly_all_exact(left):
        return
    native = c.oracle.reference.native.get(c.name)
    symptom = one_sided(left) or (c.has_bound and _wrong_as_a_whole(c))
    if symptom and (native is None or not same(left.actual, rounded(flat(native), left.dtype)).all()):
        left.reject(symptom)


def _nearly_all_exact(left: Mismatches) -> bool:
    """So few values that are not correctly rounded, each within its bound, cannot fail a test of the whole."""
    return 32 * left.differing <= int(left.actual[left.studied].nan_to_num(0.0, 0.0, 0.0).count_nonzero())


def _wrong_as_a_whole(c: Comparison) -> tuple[str, str] | None:
    left = c.left
    if not all(too_noisy_or_scaled(left, c.bound(runs))[0] for runs in (0, *STAGES)):
        return None
    # An overflow may explain errors that a wide bound has accepted.
    for mask in _overflows(c):
        left.excused |= mask[left.studied]
    return too_noisy_or_scaled(left, c.bound(STAGES[-1]))[0]


def resolution(c: Comparison) -> float | None:
    if not c.has_bound:
        return None if is_discrete(c.left.dtype) else torch.finfo(c.left.dtype).eps
    if c.left.size > MEASURED and not trace_of(c.oracle).rounds:
        return None
    # One run tells the noise of many elements well enough to state it, but not that of a few.
    return too_noisy_or_scaled(c.left, c.bound(1 if c.left.size >= 32 else 4))[1]
