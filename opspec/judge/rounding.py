"""Faults that no bound on single elements shows."""

from __future__ import annotations

import torch
from torch import Tensor

from opspec.judge.suspects import Suspects
from opspec.tensors import parts, rounded, ulp

SAMPLE = 2**14
DISTINCT = 256


def one_sided(suspects: Suspects) -> str | None:
    """How a narrow output is rounded, if it is always to one side. That stays within one place, yet it drifts."""
    dtype = suspects.dtype
    if not dtype.is_floating_point or dtype.itemsize > 2 or suspects.best.dtype != torch.float64:
        return None
    if suspects.differing < max(DISTINCT // 4, len(suspects.got) // 16):
        return None
    best, got = suspects.best[:SAMPLE], suspects.got[:SAMPLE].double()
    info = torch.finfo(dtype)
    usable = (best.abs() > info.tiny) & (best.abs() < info.max) & (rounded(best, dtype) != best)
    best, got = best[usable], got[usable]
    if len(best) < DISTINCT:
        return None
    error = (got - best) / ulp(best.abs(), dtype)
    sides = {"towards zero": -error * best.sign(), "away from zero": error * best.sign(), "down": -error, "up": error}
    for side, drift in sides.items():
        # An error that a whole row shares, such as a rounded scale, also drifts; but not within exactly one place.
        within = float(((drift > -0.02) & (drift < 1.02)).double().mean())
        if within > 0.95 and float(drift.clamp(-2, 2).mean()) > 0.375 and len(best.unique()) >= DISTINCT:
            return side
    return None


def wrong_zeros(suspects: Suspects) -> Tensor:
    """The zeros whose sign is not the golden's."""
    got, best = parts(suspects.got), parts(rounded(suspects.best, suspects.dtype))
    wrong = (got == 0) & (best == 0) & (got.signbit() != best.signbit())
    return wrong.any(-1) if suspects.dtype.is_complex else wrong
