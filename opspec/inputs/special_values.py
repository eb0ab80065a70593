"""The values at which kernels change branch, round, overflow or underflow."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from opspec.tensors import INTEGER_OF_SIZE, computable, limits

# Beyond these a value swamps a sum, or vanishes from a product.
MODERATE = (2.0**-24, 2.0**12)


def _with_neighbours(values: list[float], dtype: torch.dtype) -> list[float]:
    pattern = torch.tensor(values, dtype=torch.float64).to(dtype).view(INTEGER_OF_SIZE[dtype.itemsize])
    return torch.cat([pattern - 1, pattern, pattern + 1]).view(dtype).double().tolist()


def _floats(dtype: torch.dtype, attr_values: tuple[float, ...]) -> list[float]:
    info = torch.finfo(dtype)
    overflow = math.log(info.max)
    sizes = [
        *(0.0, info.tiny * info.eps, info.tiny / 2, info.tiny, info.eps, 1.5, 2.0, 2.5, 3.0, math.pi / 2),
        *(overflow - 0.3, overflow + 0.3),  # exp overflows between them; sinh and cosh do just after
        *(1 / info.eps + 1, 0.5 / info.eps - 0.5),  # the last odd integers and halves
        *(math.sqrt(info.max) * 1.01, info.max),
        *(1 + odd * 2.0**-bits for bits in (8, 11) for odd in (1, 3) if 2.0**-bits >= info.eps),  # ties, in 16 bits
        *_with_neighbours([0.5, 1.0], dtype),
    ]
    return [*sizes, *(-size for size in sizes), *_with_neighbours([*attr_values, *(-x for x in attr_values)], dtype)]


def _integers(dtype: torch.dtype, attr_values: tuple[float, ...]) -> list[int]:
    least, most = limits(dtype)
    widths = [2**bits + step for bits in (7, 8, 15, 16, 31, 32) for step in (-1, 0)]
    sizes = [0, 1, 2, 3, 8 * dtype.itemsize - 1, 8 * dtype.itemsize, 2**24 + 1, 2**53 + 1, *widths, most - 1, most]
    near = [int(x) + step for x in attr_values for step in (-1, 0, 1)]
    return [least, *sizes, *(-size for size in sizes), *near]


@lru_cache(maxsize=256)
def special_values(dtype: torch.dtype, attr_values: tuple[float, ...], low: Any, high: Any, moderate: bool) -> Tensor:
    least, most = limits(dtype)
    marks = tuple(x for x in (*attr_values, low, high) if least <= x <= most)
    values = _floats(dtype, marks) if dtype.is_floating_point else _integers(dtype, marks)
    kept = {repr(x): x for x in values if max(low, least) <= x <= min(high, most)}  # by text, to keep both zeros
    gentle = [x for x in kept.values() if x == 0 or MODERATE[0] <= abs(x) <= MODERATE[1]]
    chosen = (moderate and gentle) or list(kept.values()) or [low]
    return computable(torch.tensor(chosen, dtype=torch.float64 if dtype.is_floating_point else torch.int64))
