"""bfloat16 and float8 for NumPy, which has neither: the interpreter keeps them as unsigned integers."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opspec.verdict import skip

Array = NDArray[Any]

NATIVE = {"fp16": np.float16, "fp32": np.float32, "fp64": np.float64}
# Triton's name -> bits of mantissa, exponent bias, the code of the largest finite value, and the code of NaN.
_FLOAT8 = {
    "fp8e4nv": (3, 7, 0x7E, 0x7F),
    "fp8e5": (2, 15, 0x7B, 0x7F),
    "fp8e4b8": (3, 8, 0x7F, 0x80),
    "fp8e5b16": (2, 16, 0x7F, 0x80),
}
PACKED = frozenset({"bf16", "fp8e4b15", *_FLOAT8})


@cache
def _values(name: str) -> Array:
    """The value of each of a float8's 256 codes."""
    if name not in _FLOAT8:
        raise skip(f"Triton's interpreter cannot compute in {name}")
    bits, bias, largest, nan = _FLOAT8[name]
    exponent, mantissa = np.divmod(np.arange(128), 1 << bits)
    half = np.ldexp(np.where(exponent, mantissa + (1 << bits), mantissa), np.maximum(exponent, 1) - bias - bits)
    half[largest + 1 :] = np.nan
    if name == "fp8e5":
        half[largest + 1] = np.inf
    values: Array = np.concatenate([half, -half]).astype(np.float32)
    values[nan] = np.nan
    return values


def decode(data: Array, name: str) -> Array:
    """Packed floats as float32, which holds them all. Any other data is left as it is."""
    if name == "bf16":
        return (data.astype(np.uint32) << 16).view(np.float32)
    return _values(name)[data] if name in PACKED else data


def encode(values: Array, name: str, toward_zero: bool = False) -> Array:
    """Round to one of Triton's floats: to nearest with ties to even, unless told otherwise."""
    data: Array
    if name in NATIVE:
        data = values.astype(NATIVE[name])
    else:
        data = _to_bfloat16(values) if name == "bf16" else _to_float8(values, name)
    if toward_zero:
        too_far = np.abs(decode(data, name)) > np.abs(values)
        data = (data.view(f"u{data.itemsize}") - too_far).view(data.dtype)
        if name in _FLOAT8:  # where there is no -0, a step toward it lands on NaN
            data = np.where(too_far & (data == _FLOAT8[name][3]), np.uint8(0), data)
    return data


def _to_bfloat16(values: Array) -> Array:
    bits = values.astype(np.float32).view(np.uint32)
    rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return np.where(np.isnan(values), (bits >> 16) | 0x40, rounded).astype(np.uint16)


def _to_float8(values: Array, name: str) -> Array:
    """Saturates, infinities included, as the conversions that Triton emits for GPUs do."""
    table = _values(name)
    _, _, largest, nan = _FLOAT8[name]
    middles = (table[:largest] + table[1 : largest + 1]) / 2
    size = np.abs(values.astype(np.float64))
    below, above = np.searchsorted(middles, size, "left"), np.searchsorted(middles, size, "right")
    code = np.where(below % 2, above, below)
    negative = np.signbit(values) & ((code > 0) | (nan != 0x80))  # where 0x80 is NaN, there is no -0
    return np.where(np.isnan(values), nan, code | (negative << 7)).astype(np.uint8)
