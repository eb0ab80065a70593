"""Rounding errors to add to float64 tensors: relative steps of either sign, whose size is about 1."""

from __future__ import annotations

import random
from functools import cache

import torch
from torch import Tensor

from opspec.tensors import bits, parts

PERIOD = 65_537  # a prime, so that the table lines up with no row of a larger tensor


@cache
def _table(device: torch.device) -> Tensor:
    """Drawing anew would cost more than most goldens. No step is near 0, so that a single run shows each error."""
    draw = torch.empty(PERIOD, dtype=torch.float64, device="cpu")
    draw.uniform_(-1, 1, generator=torch.Generator().manual_seed(0))
    return draw.add_(draw.sign(), alpha=0.5).repeat(2).to(device)


def by_place(t: Tensor, draws: random.Random) -> Tensor:
    start, count = draws.randrange(PERIOD), t.numel()
    steps = _table(t.device)[start : start + min(count, PERIOD)].to(t.dtype)
    return (steps if count <= PERIOD else steps.repeat(count // PERIOD + 1)[:count]).view(t.shape)


def by_value(t: Tensor, draws: random.Random) -> Tensor:
    """Values with the same significand get the same step, as they round alike. The factor drops sign and exponent."""
    hashed = (bits(t).flatten() * (draws.getrandbits(50) * 2 + 1 << 12)).add_(draws.getrandbits(63))
    return _table(t.device).index_select(0, hashed.bitwise_right_shift_(48).add_(PERIOD)).view(t.shape)


def low_bits(t: Tensor, kept: int) -> Tensor:
    """What each float64 holds beyond its first `kept` significant bits."""
    return bits(parts(t).nan_to_num(0.0, 0.0, 0.0)).bitwise_and_((1 << 53 - kept) - 1)


def shorten(t: Tensor, kept: int) -> Tensor:
    """Cut float64 values to `kept` significant bits, in place."""
    bits(t).bitwise_and_(-1 << 53 - kept)
    return t
