"""Expressions as a worker evaluates them: full Python, with torch in scope."""

from __future__ import annotations

import ast
import math
from collections.abc import Mapping
from functools import cache
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import torch

from opspec.dtypes import ALIASES, ITEMSIZE, DType, canonical
from opspec.expr.names import HELPERS, by_dtype_name

_DISPLAYS = (ast.List, ast.Tuple, ast.Set)


def _pack(*args: Any, **kwargs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    return args, kwargs


BUILT_IN: Mapping[str, Any] = {
    **{name: DType(name) for name in ITEMSIZE if name != "bool"},
    **{alias: DType(name) for alias, name in ALIASES.items() if alias not in ("int", "float")},
    **HELPERS,
    "torch": torch,
    "F": torch.nn.functional,
    "np": np,
    "math": math,
    "__dtype": DType,
    "__pack": _pack,
}


def is_own(name: str, scope: Mapping[str, Any]) -> bool:
    """Whether the case defines this name. A built-in name counts only if the case has replaced it."""
    return name in scope and (name not in BUILT_IN or scope[name] is not BUILT_IN[name])


class Spellings(ast.NodeTransformer):
    """Lets `dtype == "fp16"` hold, though `dtype` is a real torch dtype."""

    def __init__(self, template: str) -> None:
        self.template = template  # the source that stands for a dtype's name

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        node = by_dtype_name(node)
        sides = [node.left, *node.comparators]
        for at, op in enumerate(node.ops):
            if isinstance(op, ast.Eq | ast.NotEq):
                sides[at : at + 2] = map(self._spell, sides[at : at + 2])
            elif isinstance(op, ast.In | ast.NotIn) and isinstance(items := sides[at + 1], _DISPLAYS):
                # Only a literal collection: `"float" in str(dtype)` is about text. A set becomes a list, because
                # two spellings of one dtype have different hashes.
                sides[at : at + 2] = self._spell(sides[at]), ast.List([*map(self._spell, items.elts)], ast.Load())
        return ast.Compare(sides[0], node.ops, sides[1:])

    def _spell(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.List | ast.Tuple):
            node.elts = [*map(self._spell, node.elts)]
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and (name := canonical(node.value)):
            return ast.parse(self.template.format(name), mode="eval").body
        return node


@cache
def _compiled(source: str) -> CodeType:
    tree = Spellings("__dtype({!r})").visit(ast.parse(f"({source}\n)", mode="eval"))
    return compile(ast.fix_missing_locations(tree), "<spec>", "eval")


def evaluate(source: str, scope: dict[str, Any]) -> Any:
    return eval(_compiled(source), scope)


def as_function(source: str, names: Mapping[str, Any] | None = None) -> FunctionType:
    """An expression as a function whose code can be read. It lacks a case's names."""
    return FunctionType(_compiled(source), {**BUILT_IN, **(names or {})})


def arguments(source: str, scope: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The positional and keyword values of a Python argument list."""
    packed: tuple[tuple[Any, ...], dict[str, Any]] = evaluate(f"__pack({source}\n)", scope)
    return packed


@cache
def torch_dtype(name: str) -> torch.dtype:
    dtype: torch.dtype = getattr(torch, name)
    return dtype


def _real(value: Any) -> Any:
    if isinstance(value, DType):
        return torch_dtype(str(value))
    if type(value) in (list, tuple):
        return type(value)(map(_real, value))
    return realised(value) if type(value) is dict else value


def realised(values: Mapping[str, Any]) -> dict[str, Any]:
    """Attrs or config as a kernel gets them, with torch's dtypes in place of dtype names."""
    return {key: value if type(value) is int else _real(value) for key, value in values.items()}
