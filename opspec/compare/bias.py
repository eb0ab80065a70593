"""Faults that no bound on single elements shows."""

from __future__ import annotations

import torch
from torch import Tensor

from opspec.compare.mismatches import Mismatches
from opspec.tensors import parts, rounded, ulp

SAMPLE = 2**14
DISTINCT = 256


def one_sided(mismatches: Mismatches) -> str | None:
    """How a narrow output is rounded, if it is always to one side. That stays within one place, yet it drifts."""
    dtype = mismatches.dtype
    if not dtype.is_floating_point or dtype.itemsize > 2 or mismatches.expected.dtype != torch.float64:
        return None
    if mismatches.differing < max(DISTINCT // 4, len(mismatches.actual) // 16):
        return None
    expected, actual = mismatches.expected[:SAMPLE], mismatches.actual[:SAMPLE].double()
    info = torch.finfo(dtype)
    usable = (expected.abs() > info.tiny) & (expected.abs() < info.max) & (rounded(expected, dtype) != expected)
    expected, actual = expected[usable], actual[usable]
    if len(expected) < DISTINCT:
        return None
    error = (actual - expected) / ulp(expected.abs(), dtype)
    sides = {
        "towards zero": -error * expected.sign(),
        "away from zero": error * expected.sign(),
        "down": -error,
        "up": error,
    }
    for side, drift in sides.items():
        # An error that a whole row shares, such as a rounded scale, also drifts; but not within exactly one place.
        within = float(((drift > -0.02) & (drift < 1.02)).double().mean())
        if within > 0.95 and float(drift.clamp(-2, 2).mean()) > 0.375 and len(expected.unique()) >= DISTINCT:
            return side
    return None


def wrong_zeros(mismatches: Mismatches) -> Tensor:
    """The zeros whose sign is not the golden's."""
    actual, expected = parts(mismatches.actual), parts(rounded(mismatches.expected, mismatches.dtype))
    wrong = (actual == 0) & (expected == 0) & (actual.signbit() != expected.signbit())
    return wrong.any(-1) if mismatches.dtype.is_complex else wrong
