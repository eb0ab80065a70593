"""What kind of op this is, found by trying its golden on ordinary data: does it round, and how much does it sum?"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from opspec.oom import may_be_oom
from opspec.oracle.dispatch_modes import low_bits, shorten
from opspec.oracle.reference import Golden, Reference, run_golden
from opspec.tensors import Values, computable, inexact, leaves, mapped, mapped_floats, parts, same, widened
from opspec.verdict import Stop

# Probes hold this many significant bits. What only moves or selects values gives no more; arithmetic does, even
# where it is hidden in a library that works in float32.
PROBE_BITS = 16
UNSEEN = "an operation that cannot be traced"
UNPROBED = "the operations of a case too large to probe"
NUDGE = 1 - 2**-4


Probe = tuple[Golden, Callable[[], Values]]


class Probes(NamedTuple):
    """Ordinary data on which to try a golden, whatever the sample that is being judged holds."""

    ordinary: Callable[[], Values]  # of the sample's shapes
    varied: Callable[[], Iterable[Probe]]  # of small and large values, with no axis so short that it hides rounding
    traits: Callable[[], dict[object, Any]]  # keeps what was found, for the samples that have the same probes
    promote: bool = True


def random_probes(golden: Golden, values: Values) -> Probes:
    def draw(scale: float = 1.0) -> Values:
        generator = torch.Generator().manual_seed(0)
        return mapped_floats(lambda t: (torch.rand(t.shape, generator=generator) * scale).to(t.device), values)

    traits: dict[object, Any] = {}
    return Probes(draw, lambda: [(golden, draw), (golden, lambda: draw(-4.0))], lambda: traits)


def rounding_operations(probes: Iterable[Probe], promoted: bool, giant: bool) -> frozenset[Any]:
    """The golden's operations that round. An op with none is exact. `giant` probes may fit on no device."""
    found: set[Any] = set()

    def visit(operation: Any, t: Tensor) -> None:
        if shorten(t, PROBE_BITS):
            found.add(operation)

    def short(t: Tensor) -> Tensor:
        if not inexact(t.dtype):
            return t
        wide = widened(t).contiguous().clone()
        shorten(wide, PROBE_BITS)
        return wide

    for golden, make in probes:
        try:
            outputs = run_golden(golden, mapped(short, make()), torch.float64 if promoted else torch.float32, visit)
        except (Exception, Stop) as error:
            if not may_be_oom(error):
                return frozenset({*found, UNSEEN})
            if giant:
                return frozenset({UNPROBED})
            raise
        if any(inexact(t.dtype) and low_bits(widened(t), PROBE_BITS).any() for t in outputs.values()):
            found.add(UNSEEN)
    return frozenset(found)


class FanIn(NamedTuple):
    terms: float  # how many inputs meet in one output
    reduces: bool


def fan_in(reference: Reference, ordinary: Values) -> dict[str, FanIn]:
    """Change an input at one place, and count the outputs that move. Indices and masks stay the case's own."""
    plain = dict(leaves(ordinary))
    names = {id(t): name for name, t in leaves(reference.values)}

    def tame(t: Tensor) -> Tensor:
        twin = plain.get(names[id(t)], t)
        if not (inexact(t.dtype) and twin.shape == t.shape and t.layout == torch.strided):
            return t
        return (widened(twin) if reference.precision else twin.to(t.dtype)).to(t.device).contiguous()

    values = mapped(tame, reference.values)
    start = reference.attempt(values, reference.precision) or {}
    indexed = len(reference.floats) < len(names)

    def moved(target: Tensor, place: int | slice) -> dict[str, int]:
        nudged = computable(target).clone()
        parts(nudged.view(-1))[place] *= NUDGE
        after = reference.attempt(
            mapped(lambda t: nudged.to(t.dtype) if t is target else t, values), reference.precision
        )
        return {name: int((~same(computable(t), computable(start[name]))).sum()) for name, t in (after or {}).items()}

    found = dict.fromkeys(reference.expected, FanIn(1.0, False))
    for _, t in leaves(values):
        if not (start and inexact(t.dtype) and t.numel() and t.layout == torch.strided):
            continue
        tries = [moved(t, place) for place in {0, t.numel() // 2, t.numel() - 1}]
        reached = moved(t, slice(None)) if indexed else {}
        for name, output in start.items():
            count = max(counts.get(name, 0) for counts in tries)
            terms = count * t.numel() / max(reached.get(name) or output.numel(), 1)
            # A sum whose input is changed where it does not count still takes in more than it gives.
            terms = max(terms, t.numel() / max(output.numel(), 1), found[name].terms)
            found[name] = FanIn(terms, terms > 1.5)
    return found
