"""Random relative steps. They are read from one table, since drawing them would cost more than most goldens."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

PERIOD = 262_139  # a prime, so that the table lines up with no row of a larger tensor
Change = Callable[[Tensor], Tensor]


@cache
def _table(device: torch.device, dtype: torch.dtype) -> Tensor:
    draw = torch.empty(PERIOD, dtype=torch.float32, device="cpu")
    draw.uniform_(-1, 1, generator=torch.Generator().manual_seed(0))
    return draw.add_(draw.sign(), alpha=0.5).repeat(2).to(device, dtype)


class Noise:
    """Numbers of either sign and a size between a half and one and a half."""

    def __init__(self, seed: int) -> None:
        self._state = seed

    def like(self, t: Tensor) -> Tensor:
        self._state = (self._state * 48_271 + 100_003) % PERIOD
        run = _table(t.device, t.dtype)[self._state : self._state + min(t.numel(), PERIOD)]
        return (run if t.numel() <= PERIOD else run.repeat(t.numel() // PERIOD + 1)[: t.numel()]).view(t.shape)


def stepped(seed: int, step: float) -> Change:
    noise = Noise(seed)
    return lambda t: _moved(t, noise.like(t), step)


def stepped_by_value(seed: int, step: float) -> Change:
    """Equal values move alike, as they round alike."""

    def change(t: Tensor) -> Tensor:
        pattern = t.float().view(torch.int32).long()
        return _moved(t, _table(t.device, t.dtype)[(pattern + 7919 * seed) % PERIOD], step)

    return change


def _moved(t: Tensor, noise: Tensor, step: float) -> Tensor:
    return (noise * step).add_(1).mul_(t)  # not t + step * t, which makes NaN of inf
