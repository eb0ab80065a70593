"""The signature of a call, also where the function is built in and has only the dispatcher's schemas."""

from __future__ import annotations

import inspect
import keyword
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from inspect import BoundArguments, Parameter, Signature
from itertools import product
from typing import Any

import torch
from torch import Tensor

from opspec.containers import leaves

# The words of which a schema's type must hold one, to take a value of this class.
_TYPES: dict[type, tuple[str, ...]] = {
    bool: ("bool", "number"),
    int: ("int", "float", "number"),
    float: ("float", "number"),
    str: ("str",),
    type(None): ("Optional",),
}
Schema = tuple[Signature, Mapping[str, str]]  # with each parameter's type


def _of_schema(schema: Any) -> Schema:
    parameters = []
    for each in schema.arguments:
        name = "input" if each.name == "self" else f"{each.name}_" if keyword.iskeyword(each.name) else each.name
        kind = Parameter.KEYWORD_ONLY if each.kwarg_only else Parameter.POSITIONAL_OR_KEYWORD
        default = each.default_value if each.has_default_value() else Parameter.empty
        parameters.append(Parameter(name, kind, default=default))
    types = {parameter.name: str(each.type) for parameter, each in zip(parameters, schema.arguments, strict=True)}
    return Signature(parameters, __validate_parameters__=False), types


def overloads_of(function: Any) -> list[Any]:
    if isinstance(function, torch._ops.OpOverload):
        return [function]
    if not isinstance(function, torch._ops.OpOverloadPacket):
        function = getattr(torch.ops.aten, function.__name__, None)
    return [getattr(function, name) for name in function.overloads()] if hasattr(function, "overloads") else []


@cache
def _schemas(function: Callable[..., Any]) -> list[Schema]:
    if inspect.isfunction(function):
        # Some of torch's pooling functions only choose between two others.
        inner = inspect.getclosurevars(function).nonlocals.get("if_false", function)
        with suppress(ValueError):  # it wraps a built-in function
            return [(inspect.signature(inner), {})]
    return [_of_schema(each._schema) for each in overloads_of(function)]


def _takes(kind: str, value: Any) -> bool:
    if isinstance(value, Tensor):
        return "Tensor" in kind and "List" not in kind
    if isinstance(value, list | tuple):
        return "List" in kind and ("Tensor" in kind) == any(leaves(value))
    return any(word in kind for word in _TYPES.get(type(value), ("",)))


def bind(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> BoundArguments:
    """Where no signature fits, the positional arguments have no names."""
    schemas = _schemas(function)
    packed = [(args[0], args[1:])] if len(args) > 1 and inspect.ismethoddescriptor(function) else []  # x.flip(0, 1)
    for given, (signature, types) in product([args, *packed], schemas):
        with suppress(TypeError):
            bound = signature.bind(*given, **kwargs)
            if not types or all(_takes(types[name], value) for name, value in bound.arguments.items()):
                return bound
    return inspect.signature(lambda *arg, **keywords: None).bind(*args, **kwargs)
