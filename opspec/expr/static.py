"""Expressions as they are evaluated while cases are planned: bounded arithmetic on sizes, which runs no user code."""

from __future__ import annotations

import ast
import math
import operator
from collections import ChainMap
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from opspec.dtypes import ALIASES, ITEMSIZE, DType, canonical
from opspec.expr.names import HELPERS, by_dtype_name

MAX_BITS = 1024  # of an integer result
MAX_ITEMS = 1000  # of a text or a list that an expression makes
MAX_DEPTH = 64  # of the syntax tree
MAX_REPEATED = 100  # nodes of the syntax tree that a comprehension evaluates for each item

Compiled = Callable[[Mapping[str, Any]], Any]


class Refused(ValueError):
    """The expression does something that is not allowed while cases are planned."""


class Tensor:
    """What is known of a tensor before it exists."""

    __slots__ = ("dtype", "shape")

    def __init__(self, shape: tuple[int, ...], dtype: str) -> None:
        self.shape = shape
        self.dtype = DType(dtype)

    def size(self, axis: int | None = None) -> Any:
        return self.shape if axis is None else self.shape[axis]

    def __repr__(self) -> str:
        return "a tensor"


def frozen(value: Any) -> Any:
    """Lists become tuples, so that `dim == [0, 1]` and `x.shape == (4, 8)` hold however they were written."""
    return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value


def _too_large() -> Refused:
    return Refused(f"the result is too large: the limits are 2**{MAX_BITS} and {MAX_ITEMS} items")


def _items(value: Any) -> int:
    if isinstance(value, tuple):
        return sum(max(_items(item), 1) for item in value)
    return len(value) if isinstance(value, str) else 1


def _bounded(value: Any) -> Any:
    if value.bit_length() > MAX_BITS if isinstance(value, int) else _items(value) > MAX_ITEMS:
        raise _too_large()
    return value


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int) and (abs(base).bit_length() - 1) * exponent > MAX_BITS:
        raise _too_large()
    return base**exponent


def _shift(value: Any, places: Any) -> Any:
    if places > MAX_BITS:
        raise _too_large()
    return value << places


def _multiply(left: Any, right: Any) -> Any:
    for items, times in ((left, right), (right, left)):
        if isinstance(items, str | tuple) and times > MAX_ITEMS:
            raise _too_large()
    return left * right


def _modulo(left: Any, right: Any) -> Any:
    if isinstance(left, str):
        raise Refused("% needs numbers")
    return left % right


def _product(items: Any) -> Any:
    product = 1
    for item in items:
        product = _bounded(_multiply(product, item))
    return product


def _range(*limits: int) -> tuple[int, ...]:
    return tuple(range(*limits)[: MAX_ITEMS + 1])


_FUNCTIONS: dict[str, Any] = {function.__name__: function for function in (abs, all, any, bool, float, int, len, sum)}
_FUNCTIONS |= {"range": _range, "zip": lambda *lists: tuple(zip(*lists, strict=True))}
_MATH = {name: getattr(math, name) for name in ("ceil", "floor", "gcd", "isqrt", "log2", "sqrt", "inf", "nan", "pi")}
BUILT_IN: Mapping[str, Any] = {
    **{name: DType(name) for name in ITEMSIZE},
    **{alias: DType(name) for alias, name in ALIASES.items()},
    **_FUNCTIONS,
    **HELPERS,
}
_MODULES: Mapping[str, Callable[[str], Any]] = {
    "math": {**_MATH, "prod": _product}.get,
    "torch": lambda name: DType(dtype) if (dtype := canonical(name)) else None,
}
NAMES = frozenset({*BUILT_IN, *_MODULES})
_ATTRIBUTES: Mapping[str, Callable[[Any], Any]] = {
    "shape": lambda tensor: tensor.shape,
    "ndim": lambda tensor: len(tensor.shape),
    "dtype": lambda tensor: tensor.dtype,
    "size": lambda tensor: tensor.size,
    "numel": lambda tensor: lambda: math.prod(tensor.shape),
    "dim": lambda tensor: lambda: len(tensor.shape),
    "itemsize": lambda dtype: ITEMSIZE[dtype] if isinstance(dtype, DType) else ITEMSIZE[dtype.dtype],
}
_KINDS = {"is_floating_point": ("float", "bfloat"), "is_complex": ("complex",)}
_OPERATORS: Mapping[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: _multiply,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: _modulo,
    ast.Pow: _power,
    ast.LShift: _shift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


def _is_kind(owner: Any, name: str, called: bool) -> bool:
    """As in torch, these are methods of a tensor and attributes of a dtype. An uncalled method would always be true."""
    dtype = owner.dtype if isinstance(owner, Tensor) else canonical(owner) if isinstance(owner, str) else None
    if dtype is None or called != isinstance(owner, Tensor):
        raise Refused(f"write `{name}()` after a tensor, or `{name}` after a dtype")
    return str.startswith(dtype, _KINDS[name])


def _chain(first: Compiled, links: list[tuple[Callable[..., Any], Compiled]], scope: Mapping[str, Any]) -> bool:
    left = first(scope)
    for holds, operand in links:
        right = operand(scope)
        if not holds(left, right):
            return False
        left = right
    return True


def _short_circuit(parts: list[Compiled], stop_at: bool, scope: Mapping[str, Any]) -> Any:
    for part in parts:
        value = part(scope)
        if bool(value) is stop_at:
            break
    return value


def _spread(parts: list[tuple[bool, Compiled]], scope: Mapping[str, Any]) -> Any:
    return _bounded(tuple(item for starred, part in parts for item in (part(scope) if starred else [part(scope)])))


def _comprehension(item: ast.expr, loop: ast.comprehension, inner: Callable[[ast.expr], Compiled]) -> Compiled:
    """It has one loop and a short body, so that its work is bounded."""
    body = [node for part in (item, *loop.ifs) for node in ast.walk(part)]
    if len(body) > MAX_REPEATED or any(isinstance(node, ast.comprehension) for node in body):
        raise Refused("a comprehension is too long, or has another inside it")
    several = isinstance(loop.target, ast.Tuple)
    names = [getattr(target, "id", "") for target in getattr(loop.target, "elts", [loop.target])]
    if not all(names):
        raise Refused("a comprehension's `for` takes plain names")
    source, make, tests = inner(loop.iter), inner(item), list(map(inner, loop.ifs))

    def run(scope: Mapping[str, Any]) -> Any:
        items, count = [], 0
        for value in _bounded(source(scope)):
            own = dict(zip(names, value if several else [value], strict=True))
            local = ChainMap(own, scope)  # type: ignore[arg-type]
            if all(test(local) for test in tests):
                items.append(make(local))
                if (count := count + _items(items[-1])) > MAX_ITEMS:
                    raise _too_large()
        return tuple(items)

    return run


def _compile(node: ast.expr | None, depth: int) -> Compiled:
    if depth > MAX_DEPTH:
        raise Refused(f"the expression is nested more than {MAX_DEPTH} deep")

    def inner(child: ast.expr | None) -> Compiled:
        return _compile(child, depth + 1)

    match node:
        case None:
            return lambda scope: None
        case ast.Constant(int() | float() | str() | None as constant):
            _bounded(constant)
            return lambda scope: constant
        case ast.Name(name):
            return operator.itemgetter(name)
        case ast.Attribute(ast.Name(module), name) if module in _MODULES:
            if (member := _MODULES[module](name)) is not None:
                return lambda scope: member
        case ast.Attribute(value, name) if name in _ATTRIBUTES:
            owner, read = inner(value), _ATTRIBUTES[name]
            return lambda scope: read(owner(scope))
        case ast.Attribute(value, name) | ast.Call(ast.Attribute(value, name), [], []) if name in _KINDS:
            owner, called = inner(value), isinstance(node, ast.Call)
            return lambda scope: _is_kind(owner(scope), name, called)
        case ast.UnaryOp(op, operand):
            apply, only = _OPERATORS[type(op)], inner(operand)
            return lambda scope: apply(only(scope))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            apply, first, second = _OPERATORS[type(op)], inner(left), inner(right)
            return lambda scope: _bounded(apply(first(scope), second(scope)))
        case ast.BoolOp(op, values):
            parts, stop_at = list(map(inner, values)), isinstance(op, ast.Or)
            return lambda scope: _short_circuit(parts, stop_at, scope)
        case ast.Compare():
            node = by_dtype_name(node)
            first = inner(node.left)
            links = [(_OPERATORS[type(op)], inner(side)) for op, side in zip(node.ops, node.comparators, strict=True)]
            return lambda scope: _chain(first, links, scope)
        case ast.IfExp(test, body, orelse):
            condition, first, second = inner(test), inner(body), inner(orelse)
            return lambda scope: first(scope) if condition(scope) else second(scope)
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            spread = [(True, inner(it.value)) if isinstance(it, ast.Starred) else (False, inner(it)) for it in items]
            return lambda scope: _spread(spread, scope)
        case ast.GeneratorExp(item, [loop]) | ast.ListComp(item, [loop]):
            return _comprehension(item, loop, inner)
        case ast.Subscript(value, index):
            first, second = inner(value), inner(index)
            return lambda scope: first(scope)[second(scope)]
        case ast.Slice(lower, upper, step):
            parts = [inner(lower), inner(upper), inner(step)]
            return lambda scope: slice(*(part(scope) for part in parts))
        case ast.Call(func, args, []):
            function, arguments = inner(func), inner(ast.Tuple(args))
            return lambda scope: _bounded(function(scope)(*arguments(scope)))
    raise Refused(
        f"`{ast.unparse(node)}` is not allowed here: listing cases has only arithmetic, "
        "and a tensor's shape, ndim, dtype, numel() and size(i)"
    )


@lru_cache(maxsize=4096)
def compiled(source: str) -> Compiled:
    """A function from a scope to the value. Raises SyntaxError or Refused."""
    return _compile(ast.parse(f"({source}\n)", mode="eval").body, 0)
