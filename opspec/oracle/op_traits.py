"""What kind of op this is, found by trying its golden on ordinary data: does it round, and how much does it sum?"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from opspec.containers import Values, leaves, mapped
from opspec.oom import may_be_oom
from opspec.oracle.dispatch_modes import Args, Listing, float64s
from opspec.oracle.noise import low_bits, shorten
from opspec.oracle.reference import Golden, Reference, run_golden
from opspec.tensors import computable, inexact, parts, same, widened
from opspec.verdict import Stop

# Probes hold this many significant bits. What only moves or selects values gives no more; arithmetic does, even
# where it is hidden in a library that works in float32.
PROBE_BITS = 16
UNSEEN = "an operation that cannot be traced"
UNPROBED = "the operations of a case too large to probe"
SMALL = 2**18  # elements; it is faster to look at so few on the host than to wait for a device
FEW = 2.5  # an op that takes no more terms than this into each result is elementwise
Probe = tuple[Golden, Callable[[], Values]]


class Probes(NamedTuple):
    """Ordinary data on which to try a golden, whatever the sample that is being judged holds."""

    ordinary: Callable[[], Values]  # of the sample's shapes
    varied: Callable[[], Iterable[Probe]]  # of small and large values, with no axis so short that it hides rounding
    traits: Callable[[], dict[object, Any]]  # keeps what was found, for the samples that have the same probes
    promote: bool = True


NO_PROBES = Probes(dict, tuple, dict)  # with none, the op is taken to be exact


def rounding_operations(probes: Iterable[Probe], promoted: bool, giant: bool) -> frozenset[Any]:
    """The golden's operations that round. An op with none is exact. `giant` probes may fit on no device."""
    found: set[Any] = set()

    def intercept(func: Any, args: Args, kwargs: dict[str, Any]) -> Any:
        result = func(*args, **kwargs)
        for t in float64s(result):
            if low_bits(t, PROBE_BITS).any():
                found.add(func)
                shorten(t, PROBE_BITS)
        return result

    def short(t: Tensor) -> Tensor:
        return shorten(widened(t).contiguous().clone(), PROBE_BITS) if inexact(t.dtype) else t

    for golden, make in probes:
        try:
            outputs = run_golden(golden, mapped(short, make()), torch.float64 if promoted else torch.float32, intercept)
        except (Exception, Stop) as error:
            if not may_be_oom(error):
                return frozenset({*found, UNSEEN})
            if giant:
                return frozenset({UNPROBED})
            raise
        if any(inexact(t.dtype) and low_bits(widened(t), PROBE_BITS).any() for t in outputs.values()):
            found.add(UNSEEN)
    return frozenset(found)


def operations_of(reference: Reference) -> set[str]:
    """The names of the operations that the golden calls on this sample."""
    with (listing := Listing()):
        reference.attempt(reference.values, None if reference.native else reference.precision)
    return listing.names


Run = Callable[[Any], list[Tensor]]  # from a structure of operands to results; none if it rejects them


def moved(run: Run, operands: Any, before: list[Tensor], target: Tensor, where: Any) -> list[Tensor]:
    """Masks of the results that change when one operand changes at an index."""
    nudged = computable(target).clone(memory_format=torch.contiguous_format)
    nudged[where] *= 1 - 2**-4
    after = run(mapped(lambda t: nudged.to(t.dtype) if t is target else t, operands)) or before
    return [~same(computable(a), computable(b)) for a, b in zip(after, before, strict=True)]


def fan_in(run: Run, operands: Any, before: list[Tensor], among: Any = None) -> list[list[float]]:
    """For each tensor `among` the operands and each result: how many of its elements meet in one of the result's."""

    def terms(t: Tensor) -> list[float]:
        if not (inexact(t.dtype) and t.layout == torch.strided and t.numel() > 1):
            return [1.0] * len(before)
        some, every = (moved(run, operands, before, t, where) for where in ((0,) * t.ndim, ...))
        counts = ((int(a.sum()), int(b.sum())) for a, b in zip(some, every, strict=True))
        return [max(few, 1) * t.numel() / reached if reached else 1.0 for few, reached in counts]

    return [terms(t) for _, t in leaves(among or operands)]


_operation_terms: dict[object, list[float]] = {}


def operation_terms(func: Any, args: Args, kwargs: dict[str, Any]) -> list[float]:
    """For each tensor among one torch operation's arguments, the length of its sums. Empty if it does not round."""
    pointwise = torch.Tag.pointwise in func.tags
    key = func, repr(mapped(lambda t: t.dtype if pointwise else (t.shape, t.dtype), (args, kwargs)))
    if key in _operation_terms:
        return _operation_terms[key]
    generator = torch.Generator().manual_seed(0)
    on_host = not any(leaves(kwargs)) and all(
        inexact(t.dtype) and t.layout == torch.strided and t.numel() <= SMALL for _, t in leaves(args)
    )

    def ordinary(t: Tensor) -> Tensor:
        if pointwise:  # with negative values, or a leaky relu would seem to be exact
            draw = torch.randint(-(2**15), 2**16, (64,), generator=generator, device="cpu")
            return draw.to(t.dtype) / 2**16 if inexact(t.dtype) else (draw % 7 + 1).to(t.dtype)
        if not (inexact(t.dtype) and t.layout == torch.strided):
            return t
        draw = torch.randint(2**14, 2**16, t.shape, generator=generator, device="cpu")
        return draw.to("cpu" if on_host else t.device, t.dtype) / 2**16

    def run(operands: Args) -> list[Tensor]:
        given = mapped(torch.clone, operands) if func._schema.is_mutable else operands
        return [t for _, t in leaves(func(*given, **mapped(torch.clone, kwargs))) if inexact(t.dtype)]

    operands = mapped(ordinary, args)
    try:
        before = run(operands)
        # A constant that it selects, as clamp does, is no rounding.
        made = [real[low_bits(real, PROBE_BITS) != 0][:64] for real in (parts(widened(t)).flatten() for t in before)]
        rounds = any(len(t.unique()) > pointwise for t in made)
        terms = [[1.0] for _ in leaves(args)] if pointwise or not rounds else fan_in(run, operands, before)
        found = list(map(max, terms)) if rounds else []
    except RuntimeError as error:  # it needs operands of a certain form, as a Cholesky factorisation does
        if may_be_oom(error):
            raise
        found = [max(t.shape, default=1) if inexact(t.dtype) and not pointwise else 1 for _, t in leaves(args)]
    # Indices and masks steer a sum, so with them only the finding that nothing rounds is sure to hold next time.
    if pointwise or not found or all(inexact(t.dtype) for _, t in leaves(args)):
        _operation_terms[key] = found
    return found
