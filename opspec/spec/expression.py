"""An expression with its place, checked when the spec is loaded."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from opspec.expr.static import Compiled, Refused, compiled
from opspec.spec.errors import Place, SpecError, mistake, quoted

MAX_LETTERS = 10_000


@dataclass(frozen=True)
class Expr:
    source: str
    place: Place
    names: frozenset[str]  # those that it takes from the scope
    function: Compiled | None = field(default=None, compare=False)  # if listing evaluates it

    def value(self, scope: Mapping[str, Any]) -> Any:
        assert self.function is not None
        try:
            return self.function(scope)
        except KeyError as error:
            raise self.mistake(f"{error} is not set in every case that this is evaluated for") from None
        except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError, RecursionError) as error:
            raise self.mistake(str(error)) from None

    def mistake(self, message: str) -> SpecError:
        return mistake(self.place, f"in {quoted(self.source)}: {message}")

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.source, self.place, self.names, self.function is not None)


def _unpickled(source: str, place: Place, names: frozenset[str], static: bool) -> Expr:
    """A compiled function is a closure, which cannot be sent to a worker."""
    return Expr(source, place, names, compiled(source) if static else None)


@lru_cache(maxsize=4096)
def tree(source: str) -> ast.expr:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(f"({source}\n)", mode="eval").body


@lru_cache(maxsize=4096)
def _free_names(source: str) -> frozenset[str]:
    nodes = list(ast.walk(tree(source)))
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return frozenset(node.id for node in nodes if isinstance(node, ast.Name)) - bound


def _is_meant_as_power(node: ast.AST, static: bool) -> bool:
    """As in 2^10. Sizes and conditions have little use for bits, so there 2^K and N^2 count too."""
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitXor)):
        return False
    before, after = node.left, node.right
    while isinstance(before, ast.BinOp):  # `^` binds less tightly than arithmetic
        before = before.right
    while isinstance(after, ast.BinOp):
        after = after.left
    numbers = [isinstance(n, ast.Constant) and type(n.value) is int and n.value > 1 for n in (before, after)]
    on_bits = isinstance(node.left, ast.BinOp) and isinstance(node.left.op, ast.Mod | ast.BitAnd | ast.RShift)
    return not on_bits and (any(numbers) if static else all(numbers))


def expression(source: str, place: Place, *, static: bool = False, arguments: bool = False) -> Expr:
    """`static`: listing evaluates it. `arguments`: it is an argument list, which may be empty."""
    source = source.strip()
    if len(source) > MAX_LETTERS:
        raise mistake(place, f"the expression is longer than the limit of {MAX_LETTERS:,} characters")
    if not source and not arguments:
        raise mistake(place, "the expression is empty")
    try:
        whole = f"[0]({source}\n)" if arguments else source
        names = _free_names(whole)
        if "^" in source and any(_is_meant_as_power(node, static) for node in ast.walk(tree(whole))):
            raise Refused(f"in {quoted(source)}: `^` is exclusive or; a power is written `**`, as in 2**10")
        return Expr(source, place, names, compiled(source) if static else None)
    except Refused as error:
        raise mistake(place, str(error)) from None
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        what = "an argument list" if arguments else "an expression"
        reason = error.msg if isinstance(error, SyntaxError) else str(error) or "too deeply nested"
        raise mistake(place, f"{quoted(source)} is not {what}: {reason}") from None
