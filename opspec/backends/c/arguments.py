"""A case's values as C sees them: arguments and macros. The `cuda` form shares them."""

from __future__ import annotations

import ast
import math
import struct
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from opspec.backends.protocol import Call, Form
from opspec.dtypes import Typed, canonical
from opspec.expr.names import parse_arguments
from opspec.expr.runtime import arguments
from opspec.verdict import stop

POINTER = "pointer"
OTHER = "other"  # a struct by value, or the like


def positional_source(form: Form, call: Call) -> str:
    """`args`, or else the names of the inputs, the outputs and the attrs."""
    return ", ".join({**call.inputs, **call.outputs, **call.attrs}) if form.args is None else form.args


def positional(form: Form, call: Call) -> tuple[Any, ...]:
    if form.args is None:
        return tuple({**call.inputs, **call.outputs, **call.attrs}.values())
    return arguments(form.args, call.scope)[0]


def encoded(name: str, kinds: Sequence[str], values: Sequence[Any], device: str) -> list[bytes]:
    """Each value as the bytes of its parameter's type. The caller keeps `values` alive: pointers refer to them."""
    if len(values) != len(kinds):
        raise stop("load", f"{name} takes {len(kinds)} arguments ({', '.join(kinds)}), but is given {len(values)}")
    parts: list[bytes] = []
    try:
        for kind, value in zip(kinds, values, strict=True):
            parts.append(_pointer(value, device) if kind == POINTER else _scalar(kind, value))
    except ValueError as error:
        cause = f"argument {len(parts) + 1} of {name}"
        raise stop("load", f"{cause}: {error}", cause) from None
    return parts


def inferred(value: Any) -> str:
    """The type of an argument that no source declares."""
    if isinstance(value, Typed):
        return value.dtype
    if isinstance(value, np.generic):
        return str(value.dtype)
    return "int64" if isinstance(value, int) else "float64" if isinstance(value, float) else POINTER


_address = struct.Struct("P").pack


def _pointer(value: Any, device: str) -> bytes:
    if isinstance(value, torch.Tensor):
        if not (value.is_cpu if device == "cpu" else value.device.type == device):
            raise ValueError(f"the tensor is on {value.device}, but the kernel takes {device} pointers")
        return _address(value.data_ptr())
    if value is None:
        return _address(0)
    if isinstance(value, str) and device == "cpu":
        return _address(_text(value).ctypes.data)
    if type(value) is int and 0 <= value < 2**64:  # such as x.data_ptr() + 4, or a stream
        return _address(value)
    raise ValueError(f"a pointer takes a tensor or None, not {_shown(value)}")


@cache
def _text(value: str) -> np.ndarray[Any, Any]:
    return np.frombuffer(value.encode() + b"\0", np.uint8).copy()


def _bfloat16(value: float) -> bytes:
    rounded = torch.tensor(value, dtype=torch.bfloat16)
    if math.isfinite(value) and not rounded.isfinite():
        raise OverflowError
    return struct.pack("=h", rounded.view(torch.int16).item())


def _bool(value: int) -> bytes:
    if value not in (0, 1):
        raise OverflowError
    return bytes([value])


_INTEGERS: Mapping[str, Callable[[int], bytes]] = {
    "bool": _bool,
    **{f"int{8 << log}": partial(struct.pack, f"={code}") for log, code in enumerate("bhiq")},
    **{f"uint{8 << log}": partial(struct.pack, f"={code}") for log, code in enumerate("BHIQ")},
}
_FLOATS: Mapping[str, Callable[[float], bytes]] = {
    "bfloat16": _bfloat16,
    **{f"float{16 << log}": partial(struct.pack, f"={code}") for log, code in enumerate("efd")},
}
KINDS = (OTHER, POINTER, *_INTEGERS, *_FLOATS)


def _scalar(kind: str, value: Any) -> bytes:
    if isinstance(value, Typed):
        value = value.value
    if kind not in _INTEGERS and kind not in _FLOATS:
        raise ValueError("only pointers, integers, floats and enums can be passed; call it from a plainer function")
    if not isinstance(value, int | float | np.bool_ | np.integer | np.floating):
        raise ValueError(f"it is declared {kind}, but is given {_shown(value)}")
    try:
        if kind in _FLOATS:
            return _FLOATS[kind](float(value))
        if (whole := int(value)) == value:
            return _INTEGERS[kind](whole)
    except (OverflowError, ValueError, struct.error):
        pass
    raise ValueError(f"{value} does not fit {kind}")


def _shown(value: Any) -> str:
    return "a tensor" if isinstance(value, torch.Tensor) else repr(value.value if isinstance(value, Typed) else value)


def macros(form: Form, config: Mapping[str, Any], types: Mapping[str, str]) -> tuple[str, ...]:
    """Config as compiler flags. A name that is also an argument is left out: its macro would hide the parameter."""
    passed = {argument.id for argument in parse_arguments(form.args or "").args if isinstance(argument, ast.Name)}
    defined = {name: value for name, value in config.items() if name not in passed and value is not None}
    return tuple(f"-D{name}={_literal(value, types)}" for name, value in defined.items())


def _literal(value: Any, types: Mapping[str, str]) -> str:
    if isinstance(value, torch.dtype):
        return type_name(str(canonical(value)), types)
    if isinstance(value, list | tuple):
        return ",".join(_literal(item, types) for item in value)
    if isinstance(value, float) and not math.isfinite(value):
        return f"({0.0 if math.isnan(value) else math.copysign(1, value)}/0.0)"
    return str(int(value) if isinstance(value, bool) else value)


def type_name(dtype: str, types: Mapping[str, str]) -> str:
    name = next((name for name, kind in types.items() if kind == dtype), None)
    if name is None:
        raise stop("load", f"no C type stands for {dtype}")
    return name


def symbol_for(symbol: str, dtype: str, types: Mapping[str, str]) -> str:
    """`f_{dtype}` becomes `f_float32`, and `f<{dtype}>` becomes `f<float>`."""
    name, bracket, parameters = symbol.partition("<")
    if "{dtype}" in parameters:
        parameters = parameters.replace("{dtype}", type_name(dtype, types))
    return name.replace("{dtype}", dtype) + bracket + parameters
