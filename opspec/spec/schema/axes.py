"""The language of axes: a list holds rows, whose values stay together; a mapping of lists is crossed."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from opspec.spec.axes import MAX_DIMS, MAX_SIZE, Axis, Row, Shape
from opspec.spec.errors import each, quoted
from opspec.spec.expression import Expr, expression
from opspec.spec.schema import rules
from opspec.spec.schema.rules import Rule, filled, identifier, items_of
from opspec.spec.yaml_nodes import Entries, Items, Node, Scalar, is_blank, typed

_NUMBERS = re.compile(r"-?\d[\d.e-]*(, *-?\d[\d.e-]*)+,?")  # such as `64, 128`


def read_axis(
    node: Node,
    row: Callable[[Node], Row],
    value: Callable[[str, Node], Any],
    options: Callable[[str, Node], list[Node]] = lambda name, node: items_of(node),
) -> Axis:
    if not isinstance(node, Entries):
        return Axis((each(row, filled(items_of(node), node)),))

    def factor(key: str) -> list[Row]:
        name, values = identifier(node.keys[key]), node.values[key]
        return each(lambda item: {name: value(name, item)}, filled(options(name, values), values))

    return Axis(tuple(each(factor, node.values)))


def read_row(node: Node, value: Callable[[str, Node], Any]) -> Row:
    entries = rules.entries_of(node, "a row such as {name: value}")
    return dict(each(lambda key: (identifier(entries.keys[key]), value(key, entries.values[key])), entries.values))


def setting(name: str, node: Node) -> Any:
    if is_blank(node):
        advice = "write null for None, and put text that holds commas in quotes"
        raise node.mistake(f"{quoted(name)} has no value; {advice}")
    value = rules.literal(node)
    if isinstance(node, Scalar) and node.plain and type(value) is str and _NUMBERS.fullmatch(value):
        raise rules.no_list(node)
    return value


def _settings(node: Node) -> Axis:
    if isinstance(node, Items) and not node.items:
        return Axis()
    return read_axis(node, lambda row: read_row(row, setting), setting)


def read_size(node: Node) -> int | Expr:
    if type(node) is Scalar and len(node.text) < 10 and node.text.isdecimal():  # the usual case, among thousands
        return int(node.text)
    text = rules.text_of(node, "a size")
    value = typed(text)
    if isinstance(value, str):
        if text[0].isdigit() and text.replace("x", "").isdigit():
            raise node.mistake(f"write {quoted(text)} as a list: [{text.replace('x', ', ')}]")
        return expression(text.removeprefix("*"), node.place, static=True)
    if type(value) is float and value.is_integer():  # 1e6
        value = int(value)
    if type(value) is not int:
        raise rules.expected("a whole number or an expression", node)
    if not 0 <= value <= MAX_SIZE:
        raise node.mistake(f"a size cannot be {'negative' if value < 0 else 'above 2**63 - 1'}, and this is {text}")
    return value


def read_shape(node: Node) -> Shape:
    items = items_of(node)
    if len(items) == 1 and isinstance(only := items[0], Scalar) and ("," in only.text or only.text == "()"):
        spread = rules.tuple_items(only)
        items = items if spread is None else spread
    if len(items) > MAX_DIMS:
        raise node.mistake(f"a shape has at most {MAX_DIMS} dimensions")
    return tuple(each(read_size, items))


_SHAPE = {"type": ["array", "integer", "string"], "items": {"type": ["integer", "string"], "minimum": 0}, "minimum": 0}
SHAPE = Rule(_SHAPE, read_shape)
SETTINGS = Rule({"type": ["object", "array"], "items": {"type": "object"}}, _settings)
