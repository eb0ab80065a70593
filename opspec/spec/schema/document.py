"""A document's keys, and how one document or suite is laid over another."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from opspec.spec.errors import Place, Problems, SpecError, nearest, unknown
from opspec.spec.schema import rules
from opspec.spec.schema.axes import SETTINGS
from opspec.spec.schema.kernels import SHARED, form_rule
from opspec.spec.schema.randomness import RANDOM
from opspec.spec.schema.rows import SHAPES
from opspec.spec.schema.rules import STATIC, TEXT, Rule, Schema, listed, named, nullable
from opspec.spec.schema.tensors import INPUTS, OUTPUTS, Declarations
from opspec.spec.yaml_nodes import Entries, Node, Scalar, is_null

VERSION = 1
_NOT_IN_SUITES = ("version", "extends", "suites")


@dataclass(frozen=True)
class Layer:
    """The keys of a document or a suite, each read. None removes the inherited value."""

    place: Place
    values: dict[str, Any] = field(default_factory=dict)
    places: dict[str, Place] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)  # how many YAML values each key holds
    broken: set[str] = field(default_factory=set)  # keys with a mistake: nothing that follows from it is reported


def _version(node: Node) -> int:
    if rules.number_of(node) != VERSION:
        raise rules.expected(f"version {VERSION}, the only one that this opspec reads", node)
    return VERSION


def _description(node: Node) -> str:
    return node.text.strip() if isinstance(node, Scalar) else rules.text_of(node)


def _exception(name: str, node: Node) -> str:
    if not all(part.isidentifier() for part in name.split(".")) or not isinstance(rules.literal(node), str):
        raise rules.expected("an exception's class name, such as ValueError", node)
    return name


def _some(values: Mapping[str, Any], node: Node) -> Mapping[str, Any]:
    if not values:
        raise node.mistake("the mapping is empty, so there would be no case")
    return values


@cache
def _keys() -> Mapping[str, Rule]:
    kernel = form_rule(golden=False)
    suite = Rule({"$ref": "#/definitions/suite"}, lambda node: node)
    keys = {
        "op": TEXT.about("The op's name"),
        "version": Rule({"const": VERSION}, _version).about("The format's version"),
        "description": Rule({"type": "string"}, _description).about("Free text"),
        "tags": listed(TEXT).about("Labels for --tag; with `manual` it runs only when asked for"),
        "extends": TEXT.about("A spec file, relative to this one, or a catalog op"),
        "golden": form_rule(golden=True).about("The reference"),
        "kernel": kernel.about("What is tested"),
        "kernels": named(kernel).then(_some).about("Several kernels, by name"),
        "inputs": INPUTS.about("Names in call order, or name -> settings"),
        "outputs": OUTPUTS.about("Names, or name -> settings; an input's name marks an in-place op"),
        "shapes": SHAPES.about("Axis: shapes for all inputs, by input, or as symbols"),
        "attrs": SETTINGS.about("Axis: the op's own arguments, given to kernel and golden"),
        **SHARED,
        "suites": named(suite).then(_some).about("Name -> overrides of the other keys; then only the suites run"),
        "where": STATIC.about("An expression; cases where it is false don't exist"),
        "raises": TEXT.then(_exception).about("The kernel must reject the input with this exception"),
        "random": RANDOM.about("true: kernel and golden are compared as distributions, over repeated calls"),
        "training": rules.FLAG.about("true: modules are in training mode, and their buffers are compared too"),
        "timeout": rules.duration().about("For one call of the kernel: seconds, or such as 30s or 5m"),
    }
    return {name: nullable(rule) for name, rule in keys.items()}


def json_schema() -> Schema:
    keys = _keys()
    references = {name: {"$ref": f"#/definitions/{name}"} for name in keys}
    of_suite = {name: reference for name, reference in references.items() if name not in _NOT_IN_SUITES}
    closed = {"type": ["object", "null"], "additionalProperties": False}
    definitions = {name: rule.schema for name, rule in keys.items()} | {"suite": {**closed, "properties": of_suite}}
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "opspec spec"}
    return {**head, **closed, "properties": references, "definitions": definitions}


def read_layer(node: Node, problems: Problems, *, suite: bool = False) -> Layer:
    layer, keys = Layer(node.place), _keys()
    if not isinstance(node, Entries):
        if not (suite and is_null(node)):
            problems.extend(rules.expected("a mapping of keys, such as `op: relu`", node).problems)
            layer.broken.update(keys)
        return layer
    for name, value in node.values.items():
        if problems.full:
            layer.broken.update(keys)
            break
        try:
            if name not in keys:
                layer.broken.add(nearest(name, keys) or name)
                raise rules.unknown_key(node, name, keys)
            if suite and name in _NOT_IN_SUITES:
                raise node.keys[name].mistake(f"a suite cannot have `{name}`")
            layer.values[name], layer.places[name] = keys[name].read(value), value.place
            layer.sizes[name] = value.size
        except SpecError as error:
            problems.extend(error.problems)
            layer.broken.add(name)
    if layer.values.get("kernel") and layer.values.get("kernels"):
        problems.add(node.keys["kernels"].place, "give `kernel` or `kernels`, not both")
    if suites := layer.values.get("suites"):
        layer.values["suites"] = {name: read_layer(each, problems, suite=True) for name, each in suites.items()}
    return layer


def _merged_tensors(below: Declarations | None, above: Declarations, problems: Problems) -> Declarations:
    tensors = dict(below.tensors) if below else {}
    for name, declared in above.tensors.items():
        if declared.settings is None and below:
            if not tensors.pop(name, None):
                problems.add(declared.place, f"null removes a tensor: {unknown('name', name, below.tensors)}")
            continue
        tensors[name] = declared.over(tensors.get(name))
    if above.ordered and above.tensors.keys() == tensors.keys():
        tensors = {name: tensors[name] for name in above.tensors}
    return Declarations(tensors, above.ordered)


def laid_over(below: Layer, above: Layer, problems: Problems) -> Layer:
    """A key replaces the inherited one whole, except that tensors merge and conditions add up."""
    values = dict(below.values)
    if above.values.get("kernel") or above.values.get("kernels"):
        values.pop("kernel", None)
        values.pop("kernels", None)
    for name, value in above.values.items():
        if value is None:
            values.pop(name, None)
        elif name in ("inputs", "outputs"):
            values[name] = _merged_tensors(values.get(name), value, problems)
        elif name in ("skip", "xfail"):
            values[name] = (*values.get(name, ()), *value)
        else:
            values[name] = value
    places, sizes = {**below.places, **above.places}, {**below.sizes, **above.sizes}
    for name in above.sizes.keys() & below.sizes.keys() & {"inputs", "outputs", "skip", "xfail"}:
        sizes[name] += below.sizes[name]
    return Layer(above.place, values, places, sizes, below.broken | above.broken)
