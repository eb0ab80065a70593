"""Gives Python's own syntax the meaning that Triton's compiler gives it.

The interpreter uses Python's meaning, in which every block is true: `a < n and b < m` would drop half a mask.
"""

from __future__ import annotations

import ast
import builtins
import functools
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any

import triton.language as tl
from triton.runtime import interpreter

_MODULE_NAME = "_opspec_syntax"  # this module's name in kernels, which get a copy of the interpreter's globals


class BlockCondition(ValueError):
    """A branch on a block, which does not compile."""


def truth(value: Any) -> bool:
    if isinstance(value, tl.tensor) and value.handle.data.size > 1:
        raise BlockCondition("a condition must be a scalar, and this is a block; use tl.where")
    return bool(value)


def negation(value: Any) -> Any:
    return interpreter.interpreter_semantic.not_(value) if isinstance(value, tl.tensor) else not value


def and_or(is_and: bool, *operands: Callable[[], Any]) -> Any:
    """Constants short-circuit; tensors combine lane by lane."""
    tensors = []
    for operand in operands:
        value = operand()
        if isinstance(value, tl.tensor):
            tensors.append(value)
        elif bool(value) != is_and:
            return value
    semantic = interpreter.interpreter_semantic
    return functools.reduce(semantic.logical_and if is_and else semantic.logical_or, tensors) if tensors else value


def min_max(function: Any, *args: Any, **keywords: Any) -> Any:
    if function not in (builtins.min, builtins.max) or not any(isinstance(arg, tl.tensor) for arg in args):
        return function(*args, **keywords)
    return functools.reduce(functools.partial(tl.minimum if function is builtins.min else tl.maximum, **keywords), args)


def loop_indices(function: Any, *args: Any, **keywords: Any) -> Iterator[Any]:
    """A compiled loop's index is a tensor: int64 if a limit needs it, else int32."""
    limits = [limit for limit in (*args, *keywords.values()) if isinstance(limit, tl.tensor)]
    steps = function(*args, **keywords)
    wide = any(limit.dtype.primitive_bitwidth == 64 for limit in limits) or max(steps.start, steps.stop) >= 2**31
    for step in steps:
        yield interpreter.interpreter_semantic.scalar_constant(step, tl.int64 if wide else tl.int32)


def index(tensor: Any) -> int:
    return operator.index(tensor.handle.data.item())


def _call(function: Callable[..., Any], like: ast.expr, *args: ast.expr, keywords: Any = ()) -> ast.Call:
    target = ast.Attribute(ast.Name(_MODULE_NAME, ast.Load()), function.__name__, ast.Load())
    return ast.copy_location(ast.Call(target, list(args), list(keywords)), like)


class Transformer(interpreter.ASTTransformer):  # type: ignore[misc]
    def visit_Assign(self, node: ast.Assign) -> Any:
        self.generic_visit(node)  # older Tritons don't visit the assigned value
        return super().visit_Assign(node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        nothing = ast.arguments(posonlyargs=[], args=[], kwonlyargs=[], kw_defaults=[], defaults=[])
        operands = [ast.Lambda(nothing, value) for value in node.values]
        return _call(and_or, node, ast.Constant(isinstance(node.op, ast.And)), *operands)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _call(negation, node, node.operand) if isinstance(node.op, ast.Not) else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id in ("min", "max"):
            return _call(min_max, node, node.func, *node.args, keywords=node.keywords)
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        loop = node.iter
        if isinstance(loop, ast.Call) and ast.unparse(loop.func).rpartition(".")[2] == "range":
            node.iter = _call(loop_indices, loop, loop.func, *loop.args, keywords=loop.keywords)
        return node

    def visit_If(self, node: ast.If | ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        node.test = _call(truth, node.test, node.test)
        return node

    visit_IfExp = visit_If


def install() -> None:
    setattr(interpreter, _MODULE_NAME, sys.modules[__name__])
    interpreter.FunctionRewriter.ast_transformer = Transformer()
    tl.tensor.__index__ = index
