"""The names that every expression has, and the names that one uses."""

from __future__ import annotations

import ast
import math
from collections.abc import Mapping
from functools import cache
from typing import Any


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


@cache
def names_in(source: str) -> frozenset[str]:
    """The names in an expression or an argument list."""
    tree = ast.parse(f"_({source}\n)", mode="eval")
    return frozenset(node.id for node in ast.walk(tree) if isinstance(node, ast.Name)) - {"_"}
