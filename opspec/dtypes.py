"""Dtype names and their spellings, known without torch."""

from __future__ import annotations

from typing import Any, NamedTuple

FLOAT8 = ("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu")
ITEMSIZE = {
    **dict.fromkeys(("bool", "uint8", "int8", *FLOAT8), 1),
    **dict.fromkeys(("uint16", "int16", "float16", "bfloat16"), 2),
    **dict.fromkeys(("uint32", "int32", "float32", "complex32"), 4),
    **dict.fromkeys(("uint64", "int64", "float64", "complex64"), 8),
    "complex128": 16,
}
ALIASES = {
    **dict.fromkeys(("fp16", "f16", "half"), "float16"),
    **dict.fromkeys(("fp32", "f32", "float"), "float32"),
    **dict.fromkeys(("fp64", "f64", "double"), "float64"),
    **{f"{sign[0]}{bits}": f"{sign}{bits}" for sign in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{name.replace("float8", "fp8"): name for name in FLOAT8},
    "bf16": "bfloat16",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "chalf": "complex32",
    "cfloat": "complex64",
    "cdouble": "complex128",
}
GROUPS = {
    "floats": ("float32", "float16", "bfloat16"),
    "ints": ("uint8", "int8", "int16", "int32", "int64"),
}


def canonical(spelling: object) -> str | None:
    """The torch name of a dtype, from any of its spellings or a torch dtype; None if it is no dtype."""
    name = str(spelling).strip().lower().removeprefix("torch.")
    return name if name in ITEMSIZE else ALIASES.get(name)


def is_inexact(name: str) -> bool:
    return name.startswith(("float", "bfloat", "complex"))


class Typed(NamedTuple):
    """A scalar with the C type that a spec gave it, as in `int32(n)`."""

    dtype: str
    value: Any


class DType(str):
    """A dtype's name that equals any of its spellings. Kernels get it as the torch dtype."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return canonical(other) == str(self)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __call__(self, value: Any) -> Typed:
        return Typed(str(self), value)
