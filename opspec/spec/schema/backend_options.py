"""The options of a kernel form, checked against the JSON Schema that its backend gives."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from opspec.dtypes import DType
from opspec.spec.schema.rules import Rule, Schema, choice, expected, literal
from opspec.spec.yaml_nodes import Node

_TYPES: Mapping[str, tuple[type, ...]] = {
    "string": (str, DType),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list, tuple),
    "object": (dict,),
    "null": (type(None),),
}


def _violation(value: Any, schema: Schema) -> str | None:
    """What `value` should have been, by the keywords of JSON Schema that backends' options use."""
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        wanted = [_violation(value, branch) for branch in branches]
        if all(wanted):
            return " or ".join(filter(None, wanted))
    kinds = [schema["type"]] if isinstance(schema.get("type"), str) else schema.get("type", ())
    if kinds and not any(type(value) in _TYPES[kind] for kind in kinds):
        return " or ".join(kinds)
    if "enum" in schema and value not in schema["enum"]:
        return f"one of {', '.join(map(str, schema['enum']))}"
    if isinstance(value, int | float) and not schema.get("minimum", value) <= value <= schema.get("maximum", value):
        return f"a number from {schema.get('minimum', '-inf')} to {schema.get('maximum', 'inf')}"
    if isinstance(value, list | tuple):
        if not schema.get("minItems", 0) <= len(value) <= schema.get("maxItems", len(value)):
            return f"{schema.get('minItems', 0)} to {schema.get('maxItems', 'any number of')} items"
        wrong = next(filter(None, (_violation(item, schema.get("items", {})) for item in value)), None)
        return wrong and f"items of {wrong}"
    return None


def from_schema(name: str, schema: Schema) -> Rule:
    """The rule for an option that a backend describes."""
    if schema.get("enum") and all(isinstance(word, str) and word.islower() for word in schema["enum"]):
        return Rule(schema, choice(name, *schema["enum"]).read)

    def read(node: Node) -> Any:
        value = literal(node)
        if wanted := _violation(value, schema):
            raise expected(f"{wanted} for `{name}`", node)
        return value

    return Rule(schema, read)
