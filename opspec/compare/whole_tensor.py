"""Faults that no bound on single elements shows."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from opspec.compare.mismatches import Mismatches
from opspec.oracle.bound import SIGMAS, Bound
from opspec.oracle.spread import STUDIED
from opspec.tensors import rounded, ulp, widened
from opspec.verdict import DETAIL

DISTINCT = 256
RMS_RATIO = 2.2  # of a kernel's error to the imitation's
CANCELLED = 2**10  # a golden that is so many times smaller than its rounding errors is zero but for its own
ONE_CONSTANT = 0.7  # eps; rounding moves a constant by up to 0.5, and it may be used twice


def too_noisy_or_scaled(left: Mismatches, bound: Bound) -> tuple[tuple[str, str] | None, float | None]:
    """What is wrong with an output as a whole, if anything, and the least uniform relative error that would be."""
    at = left.studied
    expected, sigma = widened(bound.expected[at]), bound.sigma(at)
    z = unclipped = (widened(left.actual[at]) - expected) / sigma
    # A zero that is right says nothing of the others.
    used = (z.abs() < math.inf) & ~left.excused & expected.logical_or(z)
    count, signal, distinct = int(used.count_nonzero()), expected / sigma, expected
    if count < used.numel():
        signal, z, distinct = signal.where(used, 0), z.where(used, 0), expected[used]
    z = z / z.abs().div_(SIGMAS).clamp_(min=1)  # a crossed tie must not outweigh the rest
    if not (power := float(torch.linalg.vector_norm(signal)) ** 2):
        return None, None

    def slope(error: Tensor) -> float:
        return float((signal.conj() * error.nan_to_num(0.0, 0.0, 0.0)).sum().real) / power

    # Equal values err alike, so only distinct ones make an average surer.
    chance = len(distinct[:: count // 512 | 1].abs().unique()) ** -0.5
    noise, ratio = math.sqrt(count / power), float(torch.linalg.vector_norm(z)) / math.sqrt(count)
    # One run makes some elements seem far quieter than they are, and later stages forgive more.
    most = RMS_RATIO * (1.25 if bound.chunked else 1) + 6 * chance**1.6
    resolution = noise * most * (1.5 if bound.runs == 1 else 1)
    if bound.precision.inputs > bound.precision.eps:
        # The roundings of many elements average out, and that of one constant does not.
        slopes = [slope(error / sigma) for error in (bound.spread.errors if bound.spread else ())]
        scatter = max(math.hypot(*slopes) / math.sqrt(len(slopes) or 1), noise * chance)
        limit = math.hypot(ONE_CONSTANT * bound.precision.inputs, noise, (3 + 3 * chance) * scatter)
        resolution = min(resolution, max(limit, 1.25 * abs(slope((widened(bound.native[at]) - expected) / sigma))))
    if noise > CANCELLED:  # all elements then tend to share one residue, so they show no more than one of them does
        return None, resolution
    if abs(found := slope(z)) > resolution or (ratio > most and abs(found) > 0.8 * ratio * noise):
        percent = float(f"{100 * abs(slope(unclipped)):.2g}")
        words = f"is {percent:g}% too {'large' if found > 0 else 'small'} throughout"
        return (f"values{DETAIL}factor", words), resolution
    words = f"has {ratio:.1f} times the RMS error that rounding explains, as from a narrow sum or a small missing term"
    return (f"values{DETAIL}imprecise", words) if ratio > most else None, resolution


def one_sided(mismatches: Mismatches) -> tuple[str, str] | None:
    """How a narrow output is rounded, if it is always to one side. That stays within one place, yet it drifts."""
    dtype = mismatches.dtype
    if not dtype.is_floating_point or dtype.itemsize > 2 or mismatches.expected.dtype != torch.float64:
        return None
    if mismatches.differing < max(DISTINCT // 4, mismatches.size // 16):
        return None
    expected, actual = mismatches.expected[:STUDIED], mismatches.actual[:STUDIED].double()
    info = torch.finfo(dtype)
    size = expected.abs()
    usable = (size > info.tiny) & (size < info.max) & (rounded(expected, dtype) != expected)
    if (count := int(usable.count_nonzero())) < DISTINCT:
        return None
    upward = (actual - expected).div_(ulp(size, dtype)).clamp_(-2, 2).where(usable, 0)
    outward = upward * expected.sign().nan_to_num_(0)
    for error, sides in ((outward, ("towards zero", "away from zero")), (upward, ("down", "up"))):
        if abs(mean := float(error.sum()) / count) > 0.375:
            # An error that a whole row shares, such as a rounded scale, also drifts; but not within exactly one place.
            drift = error[usable] * math.copysign(1, mean)
            within = float(((drift > -0.02) & (drift < 1.02)).double().mean())
            if within > 0.95 and len(expected[usable].unique()) >= DISTINCT:
                return "truncated", f"is rounded {sides[mean > 0]}, not to the nearest value"
    return None
