"""Warnings: what a spec may say, but hardly means. Stored specs must keep loading, so none of it is refused."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator, Mapping

from opspec.expr import static
from opspec.spec.axes import Axis
from opspec.spec.errors import Place, Problem, quoted
from opspec.spec.expression import tree
from opspec.spec.spec import Spec
from opspec.spec.validate import expressions_of

_METHODS = ("size", "numel", "dim")
_POWER = re.compile(r"\d+ *(\^|\*\*) *\d+")


def _tested(node: ast.expr) -> Iterator[ast.expr]:
    """The parts of a condition that are each taken as true or false."""
    if isinstance(node, ast.BoolOp):
        for value in node.values:
            yield from _tested(value)
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        yield from _tested(node.operand)
    else:
        yield node


def _constant_parts(condition: ast.expr, built_in: Collection[str]) -> Iterator[str]:
    """As in `dtype == float16 or bfloat16`, which holds for every case."""
    for node in _tested(condition):
        match node:
            case ast.Constant(value):
                constant = type(value) not in ((bool, int) if node is condition else (bool,))
            case ast.Name(name) | ast.Attribute(ast.Name("torch" as name)):
                constant = name in built_in
            case _:
                constant = False
        if constant:
            advice = "compare something with it, as in `dtype in (float16, bfloat16)`"
            yield f"`{ast.unparse(node)}` is the same in every case; {advice}"


def _uncalled_methods(condition: ast.expr) -> Iterator[str]:
    """A method is always true, and never equals a number."""
    called = {node.func for node in ast.walk(condition) if isinstance(node, ast.Call)}
    for node in ast.walk(condition):
        if isinstance(node, ast.Attribute) and node.attr in _METHODS and node not in called:
            yield f"`{node.attr}` is a method: write `{ast.unparse(node)}()`"


def _powers(axis: Axis) -> Iterator[str]:
    for name, value in (item for factor in axis.factors for row in factor for item in row.items()):
        if isinstance(value, str) and _POWER.fullmatch(value):
            yield f"{quoted(name)} is passed as the text {quoted(value)}; for a number, write it out"


def warnings_of(spec: Spec, places: Mapping[str, Place]) -> Iterator[Problem]:
    """`places` are those of the spec's keys."""
    overrides = spec.overrides.values()
    axes = [("attrs", spec.attrs), ("config", spec.config)]
    axes += [("kernels" if "kernels" in places else "kernel", each.config) for each in overrides if each.config]
    for key, axis in axes:
        yield from (Problem(places[key], message) for message in _powers(axis))
    own = {*spec.shapes.names, *(each.name for each in spec.op.inputs), *(n for _, axis in axes for n in axis.names)}
    for condition in expressions_of([spec.where, spec.skip, spec.xfail, [(k.skip, k.xfail) for k in overrides]]):
        node = tree(condition.source)
        for message in (*_constant_parts(node, static.NAMES - own), *_uncalled_methods(node)):
            yield Problem(condition.place, message)
