"""How large a correct kernel's rounding errors are."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import repeat
from typing import NamedTuple

import torch
from torch import Tensor

from opspec.oracle.noise import low_bits
from opspec.tensors import inexact, widened

ROUNDING = 0.21  # the RMS relative error of one rounding, in eps
TFLOAT32 = 2.0**-9  # twice its eps, since tensor cores cut the other bits off and do not round
LONGEST_DRIFT = 8192  # terms; a kernel is expected to cut a longer sum into blocks
WORST_SUM = 2.0**-4  # however long a sum and narrow its accumulator, a result that is further off is of no use


class Precision(NamedTuple):
    """What a correct kernel may be using."""

    arithmetic: torch.dtype
    storage: torch.dtype | None = None  # of 16 bits, in which it may hold what it sums or saves for its backward
    inputs: float = 0.0  # the eps to which it may round its inputs on the way, if coarser than the arithmetic's
    mixed: bool = False  # whether some inputs have 16 bits, so that the others are wide on purpose
    float8: bool = False  # whether some have 8, whose products tensor cores sum in few more bits than float16 has

    @classmethod
    def of(cls, inputs: Iterable[Tensor], output: torch.dtype, compute: str | None) -> Precision:
        given = {t.dtype.to_real() for t in inputs}
        dtypes = given | ({output.to_real()} if inexact(output) else set())
        arithmetic = torch.float64 if dtypes == {torch.float64} else torch.float32
        if compute not in (None, "tfloat32"):
            arithmetic = getattr(torch, str(compute))
        narrow = [dtype for dtype in (*dtypes, arithmetic) if dtype.itemsize == 2]
        # Nothing is computed in float8, so its values pass through 16 bits.
        default = torch.bfloat16 if any(dtype.itemsize == 1 for dtype in dtypes) else None
        storage = max(narrow, key=lambda dtype: torch.finfo(dtype).eps, default=default)
        mixed, float8 = storage in given and not compute, any(dtype.itemsize == 1 for dtype in given)
        found = cls(arithmetic, storage, TFLOAT32 if compute == "tfloat32" else 0.0, mixed, float8)
        narrow_output = inexact(output) and output.to_real().itemsize < 4
        return found.coarse() if narrow_output or arithmetic.itemsize < 4 else found

    def coarse(self) -> Precision:
        return self._replace(inputs=max(self.inputs, torch.finfo(self.storage).eps)) if self.storage else self

    @property
    def eps(self) -> float:
        return torch.finfo(self.arithmetic).eps

    @property
    def step(self) -> float:
        """The error of one operation. Maths libraries are 2 ulps off in float32, and half an ulp in 16 bits."""
        return self.eps * (2 if self.arithmetic.itemsize > 2 else 0.5)

    def summing(self, terms: float, repeats: float = 0.0) -> float:
        """The error of adding terms one by one. Equal terms round alike, so their errors drift and do not average."""
        return min(self.eps * (math.sqrt(terms) / 8 + repeats * min(terms, LONGEST_DRIFT) / 16), WORST_SUM)

    def truncating(self, terms: float, one_sign: bool) -> float:
        """The error of tensor cores, which cut bits off as they add 16-bit products. Measured on an H100."""
        return terms * 2.0**-28 * (1 if one_sign else 0.2) if self.storage else 0.0


class Terms(NamedTuple):
    """What the values of a summed operand are like. Finding that waits for the device, so a loop does it once."""

    alike: float  # see `repeats`
    equal: float  # the same, for values that are equal and too long to sum exactly
    one_sign: bool
    wide: bool  # whether any has over 11 bits

    @classmethod
    def of(cls, t: Tensor, count: float, eps: float, alone: bool) -> Terms:
        if t.dtype != torch.float64 or t.layout != torch.strided:
            return cls(0.0, 0.0, False, False)
        least, most = t.nan_to_num(0.0).aminmax() if t.numel() else (0, 0)
        wide, one_sign = bool(low_bits(t, 11).count_nonzero()), not least < 0 < most
        return cls(repeats(t, count, eps, zeros=alone), wide * alone and repeats(t, count, 0.0), one_sign, wide)


def repeats(t: Tensor, terms: float, eps: float, zeros: bool = False) -> float:
    """1 for terms that a running sum cannot tell apart, 1 / sqrt(k) for k such values, and 0 for varied ones.

    `zeros` count where they may be summed as something else, as a norm sums their distance from the mean.
    """
    share = 0.0
    for axis in range(t.ndim if terms > 32 and t.layout == torch.strided and t.numel() else 0):
        if t.shape[axis] >= 8:
            some = t.movedim(axis, -1)[(0,) * (t.ndim - 1)][:: t.shape[axis] // 96 | 1]
            values = widened(some).real.tolist()
            line = sorted(filter(math.isfinite, values if zeros else filter(None, values)))
            if line and line[0] < 0:
                line = sorted([x * x for x in line])  # as a variance or a norm sums them
            gap = sum(line) / (len(line) or 1) * min(terms, LONGEST_DRIFT) * eps / 2
            ends = [x + gap for x in line[: bisect_left(line, math.inf)]]
            pairs = sum(map(bisect_right, repeat(line), ends)) - len(ends) * (len(ends) + 1) // 2
            share = max(share, 2 * pairs / max(len(line), 2) ** 2)
    return math.sqrt(max(share - 1 / 128, 0))
