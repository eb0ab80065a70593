"""Answers that are right besides the float64 golden's, and elements for which no answer can be called wrong."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

from opspec.oracle.bounds import Precision
from opspec.oracle.experiments import Experiments, flat
from opspec.oracle.noise import Noise, stepped
from opspec.oracle.reference import Outputs
from opspec.tensors import at_precision, by_parts, computable, leaves, mapped_floats, parts, rounded, same

ENORMOUS = 1e100
TAME = 16.0


def flushed(lab: Experiments) -> Outputs | None:
    """The golden on inputs whose subnormals are zero; None if they have none."""

    def flush(t: Tensor) -> Tensor:
        if t.element_size() == 1 or t.layout != torch.strided:
            return t
        return by_parts(lambda real: real * (real.abs() >= torch.finfo(real.dtype).tiny).logical_or(real.isnan()), t)

    def make() -> Outputs | None:
        reference = lab.reference
        if all(reference.magnitudes[0] >= torch.finfo(parts(t).dtype).tiny for t in reference.floats):
            return None
        return reference.attempt(mapped_floats(flush, reference.values), reference.precision)

    return lab.once("flushed", make)


def limits(lab: Experiments) -> list[Outputs]:
    """The golden as infinite inputs are approached, by two paths. Where they agree, the op has a limit."""

    def approach(sign: int) -> Outputs | None:
        noise = Noise(0)
        return lab.reference.with_floats(
            lambda t: t.where(~t.isinf(), t.sign() * ENORMOUS * (2 + sign * noise.like(t)))
        )

    def make() -> list[Outputs]:
        found = [approach(sign) for sign in (1, -1)] if lab.reference.precision and lab.reference.magnitudes[2] else []
        return [outputs for outputs in found if outputs] if all(found) else []

    return lab.once("limits", make)


def lost_by_golden(lab: Experiments, name: str) -> Tensor | None:
    """Where a naive formula meets an infinity even in float64, and only because its inputs are large."""
    reference = lab.reference

    def taint(operation: object, t: Tensor) -> None:
        if operation in lab.rounding():
            t.masked_fill_(t.isinf(), math.nan)

    def make() -> tuple[Outputs | None, ...]:
        tamed = reference.changed(lambda t: t.clamp(-TAME, TAME).where(t.isfinite(), t))
        return tuple(reference.attempt(values, torch.float64, taint) for values in (reference.values, tamed))

    if not reference.precision or len(lab.rounding()) < 2 or reference.magnitudes[1] <= TAME:
        return None
    given, tamed = lab.once("lost", make)
    return flat(given[name]).isnan() & flat(tamed[name]).isfinite() if given and tamed else None


def slopes_at_nan(lab: Experiments, name: str) -> Tensor | None:
    """Where a gradient is that of a NaN. It shows only which branch was taken, which in torch varies with the place."""
    owner = dict(leaves(lab.reference.values)).get(name.removesuffix(".grad")) if name.endswith(".grad") else None
    if owner is None or owner.layout != torch.strided:
        return None
    return flat(owner).isnan().to(lab.best[name].device)


def _kind(t: Tensor) -> Tensor:
    """0 for a finite number, and the value itself otherwise."""
    return (~t.isfinite()).float() if t.is_complex() else t.masked_fill(t.isfinite(), 0).float()


def _finite(t: Tensor, far: float) -> Tensor:
    """Zeros go too: one among the data is no mask."""
    return t.where(t.isfinite(), far).masked_fill_(t == 0, 0.5)


def unjudgeable(
    lab: Experiments, name: str, precision: Precision, order_matters: bool, sums: bool, got: Tensor
) -> Iterator[Tensor]:
    """Masks of the elements whose value hangs on an overflow or underflow that a correct kernel may meet."""
    best, info = lab.best[name], torch.finfo(precision.inner)
    if narrow := lab.at(precision.inner):
        held = rounded(best, at_precision(best.dtype, precision.inner))
        yield ~same(_kind(held), _kind(flat(narrow[name])))
    if not order_matters:
        return

    def on(key: str, change: Callable[[Tensor], Tensor]) -> Tensor:
        outputs = lab.once((key, precision.inner), lambda: lab.reference.with_floats(change))
        return flat(outputs[name]) if outputs else best

    least, most, infinite = lab.reference.magnitudes
    large, small = max(math.sqrt(info.max) / 256, 16), math.sqrt(info.tiny) * min(256, info.max**0.1)
    if most > large:  # products and partial sums of these overflow in one order, and not in another
        yield ~same(best, on("large", lambda t: t.masked_fill((t.abs() > large) & t.isfinite(), math.nan)))
    if least < small:  # the squares of these vanish
        without = on("small", lambda t: t * (t.abs() >= small).logical_or(t.isnan()))
        yield ~same(best, without) & ~((without - best).abs() <= best.abs() * precision.eps)
    if sums and best.isnan().any() and not all(t.isfinite().all() for t in map(computable, lab.reference.floats)):
        # A sum multiplies a masked NaN by zero, and a kernel that skips what is masked does better.
        high, low = (on(f"{far}", partial(_finite, far=far)) for far in (1000 * (most + 1), -999 * (most + 1)))
        yield best.isnan() & got.isfinite() & high.isfinite() & (high == low)
        # Where +inf makes NaN of part of a row, the rest is 0 or NaN as the formula happens to be written.
        yield best.isfinite() & got.isnan() & on("+inf", lambda t: t.masked_fill(t == math.inf, math.nan)).isnan()
    if infinite and not sums:  # a + w * (b - a) meets inf - inf, and (1 - w) * a + w * b does not
        yield best.isinf() & got.isnan() & on("tamed", lambda t: t.where(~t.isinf(), t.sign())).isfinite()
    if not best.isfinite().all():  # such as 0 / 0, where the 0 is a difference
        yield ~best.isfinite() & on("nudged", stepped(0, 2**-20)).isfinite()
    # A long product can leave the range on its way, if its large factors or its small ones come first.
    lost = (got == 0) | ~got.isfinite() | (best == 0) | ~best.isfinite()
    if not lost.any():
        return
    many = on("halves", lambda t: torch.full_like(t, 0.5)).abs() < on("ones", torch.ones_like).abs() / 15
    if many.any():
        upper = on("upper", lambda t: t.where((t.abs() > 1) & t.isfinite(), 1.0)).abs()
        lower = on("lower", lambda t: t.where((t.abs() < 1) & (t != 0), 1.0)).abs()
        yield lost & many & ((upper > info.max) | (lower < info.tiny))
