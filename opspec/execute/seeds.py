"""The seed of one call of a random kernel or golden. A dump copies these functions."""

from __future__ import annotations

import random
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

SEED = "seed:generators"  # it travels with the inputs, under this name


def next_seeds(seed: int, count: int) -> list[int]:
    """They fit an int32, and are too large to be taken for a size."""
    return random.Random(seed).sample(range(2**24, 2**31), count)


def with_seed(named: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """Inputs or attrs, with a new value for each integer that has the word `seed` in its name."""
    changed = dict(named)
    for name, value in named.items():
        if "seed" not in (words := name.lower()) or {"seed", "seeds"}.isdisjoint(words.replace(":", "_").split("_")):
            continue
        if type(value) is int:
            changed[name] = seed
        elif isinstance(value, torch.Tensor) and "int" in str(value.dtype):
            end, generator = min(torch.iinfo(value.dtype).max, 2**31 - 1), torch.Generator().manual_seed(seed)
            changed[name] = torch.randint(end, value.shape, generator=generator).to(value)
    return changed


def seed_generators(seed: int, device: torch.device) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed_all(seed)  # all that torch asks a plug-in to have
        if "cupy" in sys.modules:
            sys.modules["cupy"].random.seed(seed)
    if "paddle" in sys.modules:
        sys.modules["paddle"].seed(seed)
