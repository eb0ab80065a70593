"""Answers that are right besides the float64 golden's, and elements for which no answer can be called wrong."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

from opspec.oracle.error_bounds import Precision
from opspec.oracle.noise import Noise, stepped
from opspec.oracle.perturbation import Perturbations, flat
from opspec.oracle.reference import Outputs
from opspec.tensors import at_precision, by_parts, computable, leaves, mapped_floats, parts, rounded, same

ENORMOUS = 1e100
TAME = 16.0


def flushed(perturbations: Perturbations) -> Outputs | None:
    """The golden on inputs whose subnormals are zero; None if they have none."""

    def flush(t: Tensor) -> Tensor:
        if t.element_size() == 1 or t.layout != torch.strided:
            return t
        return by_parts(lambda real: real * (real.abs() >= torch.finfo(real.dtype).tiny).logical_or(real.isnan()), t)

    def make() -> Outputs | None:
        reference = perturbations.reference
        if all(reference.magnitudes[0] >= torch.finfo(parts(t).dtype).tiny for t in reference.floats):
            return None
        return reference.attempt(mapped_floats(flush, reference.values), reference.precision)

    return perturbations.once("flushed", make)


def limits(perturbations: Perturbations) -> list[Outputs]:
    """The golden as infinite inputs are approached, by two paths. Where they agree, the op has a limit."""

    def approach(sign: int) -> Outputs | None:
        noise = Noise(0)
        return perturbations.reference.with_floats(
            lambda t: t.where(~t.isinf(), t.sign() * ENORMOUS * (2 + sign * noise.like(t)))
        )

    def make() -> list[Outputs]:
        found = (
            [approach(sign) for sign in (1, -1)]
            if perturbations.reference.precision and perturbations.reference.magnitudes[2]
            else []
        )
        return [outputs for outputs in found if outputs] if all(found) else []

    return perturbations.once("limits", make)


def lost_by_golden(perturbations: Perturbations, name: str) -> Tensor | None:
    """Where a naive formula meets an infinity even in float64, and only because its inputs are large."""
    reference = perturbations.reference

    def taint(operation: object, t: Tensor) -> None:
        if operation in perturbations.rounding():
            t.masked_fill_(t.isinf(), math.nan)

    def make() -> tuple[Outputs | None, ...]:
        tamed = reference.changed(lambda t: t.clamp(-TAME, TAME).where(t.isfinite(), t))
        return tuple(reference.attempt(values, torch.float64, taint) for values in (reference.values, tamed))

    if not reference.precision or len(perturbations.rounding()) < 2 or reference.magnitudes[1] <= TAME:
        return None
    given, tamed = perturbations.once("lost", make)
    return flat(given[name]).isnan() & flat(tamed[name]).isfinite() if given and tamed else None


def slopes_at_nan(perturbations: Perturbations, name: str) -> Tensor | None:
    """Where a gradient is that of a NaN. It shows only which branch was taken, which in torch varies with the place."""
    owner = (
        dict(leaves(perturbations.reference.values)).get(name.removesuffix(".grad")) if name.endswith(".grad") else None
    )
    if owner is None or owner.layout != torch.strided:
        return None
    return flat(owner).isnan().to(perturbations.expected[name].device)


def _kind(t: Tensor) -> Tensor:
    """0 for a finite number, and the value itself otherwise."""
    return (~t.isfinite()).float() if t.is_complex() else t.masked_fill(t.isfinite(), 0).float()


def _finite(t: Tensor, far: float) -> Tensor:
    """Zeros go too: one among the data is no mask."""
    return t.where(t.isfinite(), far).masked_fill_(t == 0, 0.5)


def unjudgeable(
    perturbations: Perturbations, name: str, precision: Precision, order_matters: bool, sums: bool, actual: Tensor
) -> Iterator[Tensor]:
    """Masks of the elements whose value hangs on an overflow or underflow that a correct kernel may meet."""
    expected, info = perturbations.expected[name], torch.finfo(precision.inner)
    if narrow := perturbations.at(precision.inner):
        held = rounded(expected, at_precision(expected.dtype, precision.inner))
        yield ~same(_kind(held), _kind(flat(narrow[name])))
    if not order_matters:
        return

    def on(key: str, change: Callable[[Tensor], Tensor]) -> Tensor:
        outputs = perturbations.once((key, precision.inner), lambda: perturbations.reference.with_floats(change))
        return flat(outputs[name]) if outputs else expected

    least, most, infinite = perturbations.reference.magnitudes
    large, small = max(math.sqrt(info.max) / 256, 16), math.sqrt(info.tiny) * min(256, info.max**0.1)
    if most > large:  # products and partial sums of these overflow in one order, and not in another
        yield ~same(expected, on("large", lambda t: t.masked_fill((t.abs() > large) & t.isfinite(), math.nan)))
    if least < small:  # the squares of these vanish
        without = on("small", lambda t: t * (t.abs() >= small).logical_or(t.isnan()))
        yield ~same(expected, without) & ~((without - expected).abs() <= expected.abs() * precision.eps)
    if (
        sums
        and expected.isnan().any()
        and not all(t.isfinite().all() for t in map(computable, perturbations.reference.floats))
    ):
        # A sum multiplies a masked NaN by zero, and a kernel that skips what is masked does better.
        high, low = (on(f"{far}", partial(_finite, far=far)) for far in (1000 * (most + 1), -999 * (most + 1)))
        yield expected.isnan() & actual.isfinite() & high.isfinite() & (high == low)
        # Where +inf makes NaN of part of a row, the rest is 0 or NaN as the formula happens to be written.
        yield (
            expected.isfinite() & actual.isnan() & on("+inf", lambda t: t.masked_fill(t == math.inf, math.nan)).isnan()
        )
    if infinite and not sums:  # a + w * (b - a) meets inf - inf, and (1 - w) * a + w * b does not
        yield expected.isinf() & actual.isnan() & on("tamed", lambda t: t.where(~t.isinf(), t.sign())).isfinite()
    if not expected.isfinite().all():  # such as 0 / 0, where the 0 is a difference
        yield ~expected.isfinite() & on("nudged", stepped(0, 2**-20)).isfinite()
    # A long product can leave the range on its way, if its large factors or its small ones come first.
    lost = (actual == 0) | ~actual.isfinite() | (expected == 0) | ~expected.isfinite()
    if not lost.any():
        return
    many = on("halves", lambda t: torch.full_like(t, 0.5)).abs() < on("ones", torch.ones_like).abs() / 15
    if many.any():
        upper = on("upper", lambda t: t.where((t.abs() > 1) & t.isfinite(), 1.0)).abs()
        lower = on("lower", lambda t: t.where((t.abs() < 1) & (t != 0), 1.0)).abs()
        yield lost & many & ((upper > info.max) | (lower < info.tiny))
