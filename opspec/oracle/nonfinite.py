"""What a kernel owes where an infinity, a NaN, an overflow or an underflow takes part. Results are flat."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

from opspec.containers import leaves, mapped, mapped_floats
from opspec.oracle.dispatch_modes import Args, float64s
from opspec.oracle.oracle import Oracle
from opspec.oracle.reference import Outputs, Reference, flat
from opspec.tensors import by_parts, inexact, rounded, same, widened

ENORMOUS, MINUTE = 1e100, 1e-90  # both lie far outside float32, and their product is large
MODERATE = 16.0  # no formula overflows on inputs of this size


def flushed(reference: Reference, name: str, dtypes: tuple[torch.dtype, ...]) -> Tensor | None:
    """The output for inputs whose subnormals are zero, in these dtypes; None if they have none."""

    def has_some(t: Tensor) -> bool:
        dense = t.layout == torch.strided and t.dtype.to_real() in dtypes
        return dense and reference.magnitudes[0] < torch.finfo(t.dtype).tiny

    def flush(t: Tensor) -> Tensor:
        return by_parts(lambda x: x * ~(x.abs() < torch.finfo(x.dtype).tiny), t) if has_some(t) else t

    if not any(map(has_some, reference.floats)):
        return None
    values = partial(mapped_floats, flush, reference.values)
    outputs = reference.once(("flushed", dtypes), lambda: reference.attempt(values(), reference.precision))
    return flat(outputs[name]) if outputs else None


def beside(reference: Reference, name: str) -> Iterator[Tensor]:
    """The output just above the inputs and just below, where it differs at a kink. Equal inputs stay equal."""
    for side in (1, -1) if reference.precision else ():
        yield reference.with_floats(("beside", side), partial(_nudged, side))[name]


def _nudged(side: int, t: Tensor) -> Tensor:
    return t + side * (t.abs().nan_to_num(0, 0) * 2**-40 + MINUTE)


def with_stand_ins(reference: Reference, name: str) -> list[Tensor]:
    """The output with several finite numbers in the place of each infinity and NaN. Empty if there is none."""

    def replaced(turn: int, phases: Iterator[int], t: Tensor) -> Tensor:
        """No two stand-ins are alike, so that inf - inf depends on them."""
        places = torch.arange(t.numel(), device=t.device, dtype=t.dtype).view(t.shape) + next(phases) * 0.37
        large = ENORMOUS * (2 + (-1) ** turn * places.sin())
        # A zero among the data is no mask, so it must not stop a NaN.
        t = t.where(t != 0, MINUTE) if reference.has_nan else t
        return t.where(~t.isinf(), t.sign() * large).where(~t.isnan(), (large, -large, large / ENORMOUS)[turn])

    turns = range(2 + reference.has_nan if reference.precision and not reference.finite else 0)
    return [
        reference.with_floats(("stand-in", turn), partial(replaced, turn, itertools.count()))[name] for turn in turns
    ]


def has_finite_limit(reference: Reference) -> bool:
    """Whether the golden reads the infinities and stays finite, as a softmax does. It does not read masked ones."""

    def is_finite(outputs: Outputs) -> bool:
        return all(flat(t).isfinite().all() for t in outputs.values())

    as_nan = partial(reference.with_floats, "inf as NaN", lambda t: t.masked_fill(t.isinf(), math.nan))
    return is_finite(reference.expected) and not is_finite(as_nan())


def along_sums(oracle: Oracle, name: str) -> Tensor:
    """The elements that a non-finite input would make NaN, if it filled each axis that the op sums over."""
    reference = oracle.reference
    names = {id(t): key for key, t in leaves(reference.values)}

    def fill(t: Tensor) -> Tensor:
        if not (inexact(t.dtype) and t.layout == torch.strided) or (finite := widened(t).isfinite()).all():
            return t
        for axis in oracle.summed_axes(names[id(t)]):
            finite = finite.all(axis, keepdim=True)
        return widened(t).where(finite, math.nan).to(t.dtype)

    filled = partial(mapped, fill, reference.values)
    outputs = reference.once("along sums", lambda: reference.attempt(filled(), reference.precision))
    return flat((outputs or reference.expected)[name]).isnan()


def overflows(oracle: Oracle, name: str, arithmetic: torch.dtype, actual: Tensor, wrong: Tensor) -> Iterator[Tensor]:
    """Masks of the elements that an overflow or underflow on the way can reach in a correct kernel, cheapest first."""
    reference, info = oracle.reference, torch.finfo(arithmetic)
    expected = flat(reference.expected[name])

    def on(key: str, change: Any) -> Tensor:
        return reference.with_floats((key, arithmetic), change)[name]

    # The golden itself overflows in a narrower dtype.
    for outputs in (reference.native, reference.at(arithmetic)):
        if name in outputs:
            held = rounded(expected, oracle.dtypes[name])
            yield ~same(_kind(held), _kind(rounded(flat(outputs[name]), oracle.dtypes[name])))
    least, most = reference.magnitudes
    # It does so even in float64, as exp(x) / sum(exp(x)) does, and a better formula does not.
    if most > MODERATE and reference.precision and len(oracle.rounding()) > 1:
        run = partial(reference.attempt, precision=torch.float64, intercept=partial(_inf_as_nan, oracle.rounding()))
        tame = partial(reference.changed, lambda t: t.clamp(-MODERATE, MODERATE).where(t.isfinite(), t))
        given, tamed = reference.once("naive", lambda: (run(reference.values), run(tame())))
        if given and tamed:
            yield flat(given[name]).isnan() & flat(tamed[name]).isfinite() & actual.isfinite()
    large, small = max(math.sqrt(info.max) / 256, 16), math.sqrt(info.tiny) * min(256, info.max**0.1)
    lost = wrong & ((actual == 0) | ~actual.isfinite() | (expected == 0) | ~expected.isfinite())
    if not (most > large or least < small or lost.any()) or not oracle.order_matters(name):
        return
    if most > large:  # products and partial sums of these overflow in one order, and not in another
        yield ~same(expected, on("large", lambda t: t.masked_fill((t.abs() > large) & t.isfinite(), math.nan)))
    if least < small:  # the squares of these vanish
        without = on("small", lambda t: t * ~(t.abs() < small))
        yield ~same(expected, without) & ~((without - expected).abs() <= expected.abs() * info.eps)
    # A long product leaves the range if its large factors come first, or its small ones.
    halves, ones = partial(torch.full_like, fill_value=0.5), torch.ones_like
    if lost.any() and (many := on("halves", halves).abs() < on("ones", ones).abs() / 15).any():
        upper = on("upper", lambda t: t.where((t.abs() > 1) & t.isfinite(), 1.0)).abs()
        lower = on("lower", lambda t: t.where((t.abs() < 1) & (t != 0), 1.0)).abs()
        yield lost & many & ((upper > info.max) | (lower < info.tiny))


def _inf_as_nan(rounding: frozenset[Any], func: Any, args: Args, kwargs: dict[str, Any]) -> Any:
    result = func(*args, **kwargs)
    for t in float64s(result) if func in rounding else ():
        t.masked_fill_(t.isinf(), math.nan)
    return result


def _kind(t: Tensor) -> Tensor:
    """0 for a finite number, and the value itself otherwise."""
    return (~t.isfinite()).float() if t.is_complex() else t.masked_fill(t.isfinite(), 0).float()
