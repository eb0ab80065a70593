"""The bit patterns that fill memory which a kernel should not read.

In floats they are signalling NaNs with a role in the top bits of the payload. Arithmetic makes such a NaN quiet but, on
a CPU, keeps the payload, and so do casts: an output shows whether it was never written or was computed from poison.
"""

from __future__ import annotations

import enum
from functools import cache

import torch
from torch import Tensor

from opspec.tensors import bits, parts

MANTISSA_BITS = {torch.float16: 10, torch.bfloat16: 7, torch.float32: 23, torch.float64: 52}
ROLE_BITS = 6


class Role(enum.IntEnum):
    BLANK = 0b101101  # where the kernel is to write
    AROUND_INPUT = 0b011010
    AROUND_OUTPUT = 0b110100


@cache
def pattern(role: Role, dtype: torch.dtype) -> bytes:
    """One element's worth, or one part's of a complex element."""
    dtype = dtype.to_real() if dtype.is_complex else dtype
    if dtype not in MANTISSA_BITS:
        return bytes([role + 64]) * dtype.itemsize
    mantissa = MANTISSA_BITS[dtype]
    exponent = 2 ** (8 * dtype.itemsize - 1) - 2**mantissa
    word: int = exponent | role << (mantissa - 1 - ROLE_BITS)
    return word.to_bytes(dtype.itemsize, "little")


def word(role: Role, dtype: torch.dtype) -> int:
    return int.from_bytes(pattern(role, dtype), "little")


def _by_element(found: Tensor, t: Tensor) -> Tensor:
    return found.any(-1) if t.is_complex() else found


def holds(t: Tensor, role: Role) -> Tensor:
    """The elements that are this very pattern."""
    return _by_element(bits(t) == word(role, t.dtype), t)


def stems_from(t: Tensor, role: Role) -> Tensor:
    """The NaNs that carry this role's payload."""
    real = parts(t)
    if real.dtype not in MANTISSA_BITS:
        return holds(t, role)
    payload = bits(real) >> (MANTISSA_BITS[real.dtype] - 1 - ROLE_BITS) & (2**ROLE_BITS - 1)
    return _by_element(real.isnan() & (payload == int(role)), t)


def is_blank(t: Tensor) -> bool:
    return bool(t.numel() and holds(t, Role.BLANK).all())
