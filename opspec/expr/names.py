"""What both evaluators share: the names that every expression has, those that one uses, and how dtypes compare."""

from __future__ import annotations

import ast
import math
from collections.abc import Mapping
from functools import cache
from typing import Any, cast

from opspec.dtypes import canonical

_TYPES = ("bool", "int", "float")  # Python's, and spellings of dtypes too
_BY_VALUE: Mapping[type, ast.cmpop] = {ast.Is: ast.Eq(), ast.IsNot: ast.NotEq()}


def cdiv(a: int, b: int) -> int:
    return -(-a // b)


def next_pow2(n: int) -> int:
    return 1 << max(n - 1, 0).bit_length()


HELPERS: Mapping[str, Any] = {
    "cdiv": cdiv,
    "next_pow2": next_pow2,
    "min": min,
    "max": max,
    "inf": math.inf,
    "nan": math.nan,
}


def parse_arguments(source: str) -> ast.Call:
    """An argument list as the call of `_`. An expression is a list of one argument."""
    return cast(ast.Call, ast.parse(f"_({source}\n)", mode="eval").body)


@cache
def names_in(source: str) -> frozenset[str]:
    """The names in an expression or an argument list."""
    return frozenset(node.id for node in ast.walk(parse_arguments(source)) if isinstance(node, ast.Name)) - {"_"}


def _is_dtype(node: ast.expr) -> bool:
    if isinstance(node, ast.Name) and node.id in _TYPES:
        return False
    word = getattr(node, "id", None) or getattr(node, "attr", "")
    return word.endswith("dtype") or canonical(word) is not None


def _quoted(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        node.elts = [*map(_quoted, node.elts)]
    return ast.Constant(node.id) if isinstance(node, ast.Name) and node.id in _TYPES else node


def by_dtype_name(node: ast.Compare) -> ast.Compare:
    """Rewrite `dtype is float16` and `dtype == bool` to compare names. As Python reads them, they never hold."""
    sides = [node.left, *node.comparators]
    if not any(map(_is_dtype, sides)) or any(getattr(side, "value", ...) is None for side in sides):
        return node
    first, *rest = map(_quoted, sides)
    return ast.Compare(first, [_BY_VALUE.get(type(op), op) for op in node.ops], rest)


def package_of(module_name: object) -> str:
    return str(module_name).partition(".")[0]
