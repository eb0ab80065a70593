"""The `shapes` axis. In a row, a key is an input's shape, an attr or a symbol."""

from __future__ import annotations

from functools import cache, partial
from typing import Any

from opspec.spec.axes import Axis, Row, Shape
from opspec.spec.errors import SpecError
from opspec.spec.expression import Expr, expression
from opspec.spec.schema.axes import SHAPE, read_axis, read_row, read_shape, read_size, setting
from opspec.spec.schema.rules import Rule, items_of, number_of
from opspec.spec.yaml_nodes import Entries, Items, Node, Scalar

COMMON = ""  # the key of a row's shape for every input that has none of its own
_DEFAULT = ((1,), (37,), (4099,), (64, 128), (33, 257), (3, 17, 65), (2, 5, 7, 9))
DEFAULT = Axis(([{COMMON: shape} for shape in _DEFAULT],))


class Rows:
    """`shapes` as written. What a key means depends on `inputs` and `attrs`, which a suite or `extends` may change."""

    def __init__(self, node: Node) -> None:
        # Rows with the same keys have the same mistakes, so the first of them stands for all.
        self.kinds: dict[tuple[str, ...] | None, Node] = {}
        for row in items_of(node):
            self.kinds.setdefault(tuple(row.keys) if isinstance(row, Entries) else None, row)
        self.keys: dict[str, Scalar] = {}  # each where it first appears
        for row in self.kinds.values():
            for name, key in row.keys.items() if isinstance(row, Entries) else ():
                self.keys.setdefault(name, key)
        self.axis = cache(partial(_read_shapes, node))  # most specs that inherit it read it alike


_ROW = {"anyOf": [SHAPE.schema, {"type": "object"}]}
SHAPES = Rule({"type": ["array", "object", "integer", "string"], "items": _ROW}, Rows)


def names_in_shape(shape: Shape) -> set[str]:
    return {name for size in shape if isinstance(size, Expr) for name in size.names}


def _is_shape(node: Node) -> bool:
    return not isinstance(node, Scalar) or node.text.startswith("(")


def _read_shapes(
    node: Node, inputs: frozenset[str], attrs: frozenset[str], sizes: frozenset[str], known: frozenset[str]
) -> Axis:
    """`sizes` are the symbols that stand for a size, and `known` the names that tell an expression from a word."""

    def value(name: str, node: Node) -> Any:
        if name in inputs:
            return read_shape(node)
        found = setting(name, node)
        if name in sizes and not _is_shape(node):
            return read_size(node)
        if name in attrs or type(found) is not str or (found.isidentifier() and found not in known):
            return found
        try:
            return expression(found, node.place, static=True)
        except SpecError:
            if any(word in found for word in ("(", "//", "*")):
                raise
            return found

    def row(node: Node) -> Row:
        return read_row(node, value) if isinstance(node, Entries) else {COMMON: read_shape(node)}

    def options(name: str, node: Node) -> list[Node]:
        one_shape = name in inputs and not any(map(_is_shape, items_of(node)))
        return [_unambiguous(node)] if one_shape else items_of(node)

    if isinstance(node, Items) and node.items and not any(map(_is_shape, node.items)):
        _unambiguous(node)
    return read_axis(node, row, value, options)


def _unambiguous(node: Node) -> Node:
    """Where a list of shapes is expected, `[4, 8]` may be one shape or two."""
    sizes = [item.text for item in items_of(node) if isinstance(item, Scalar) and number_of(item) is not None]
    if sizes and len(items_of(node)) > 1:
        texts = [item.text for item in items_of(node)[:6] if isinstance(item, Scalar)]
        one, several = f"[[{', '.join(texts)}]]", f"[[{'], ['.join(texts)}]]"
        raise node.mistake(f"a list of shapes is expected: write {one} for one shape, or {several} for several")
    return node
