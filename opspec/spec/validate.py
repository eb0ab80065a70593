"""Mistakes that show only when a spec's keys are seen together: above all, names that nothing defines."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from opspec import dtypes
from opspec.expr import static
from opspec.expr.references import is_reference
from opspec.spec import variants
from opspec.spec.errors import Place, Problems, nearest, unknown
from opspec.spec.expression import Expr, tree
from opspec.spec.op import ValueSource
from opspec.spec.schema import rows, structures
from opspec.spec.schema.document import Layer
from opspec.spec.schema.kernels import ParsedKernel
from opspec.spec.schema.tensors import Declared
from opspec.spec.spec import Spec

CONTEXT = frozenset({"dtype", "itemsize", "device", "suite"})
_OF_CASE = frozenset({"variant", "kernel"})
_LISTING = static.NAMES | CONTEXT | {"True", "False", "None"}
_RUNNING = _LISTING | _OF_CASE | {"F", "np", *dir(builtins)}
_SHARED = _RUNNING - {"kernel"}  # for the inputs and the golden, which serve all kernels
_FRAMEWORKS = frozenset({"paddle", "jax", "jnp", "cupy", "cp", "numpy"})


class Parts(NamedTuple):
    """The keys as they were written, which unlike a Spec still know their places."""

    layer: Layer
    inputs: Mapping[str, Declared]
    outputs: Mapping[str, Declared]
    golden: ParsedKernel | None
    kernels: Mapping[str, ParsedKernel]


def expressions_of(value: Any) -> Iterator[Expr]:
    if isinstance(value, Expr):
        yield value
    elif isinstance(value, ValueSource):
        yield from expressions_of(value.data)
    elif isinstance(value, Mapping | tuple | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from expressions_of(item)


def _compared_words(expression: Expr, name: str) -> Iterator[str]:
    """The texts that `name`, or an attribute of that name, is compared with."""
    for node in ast.walk(tree(expression.source)):
        if isinstance(node, ast.Compare) and name in (getattr(node.left, "id", ""), getattr(node.left, "attr", "")):
            right = node.comparators[0]
            for item in getattr(right, "elts", [right]):
                if isinstance(item, ast.Constant) and isinstance(item.value, str):
                    yield item.value


class _Checker:
    def __init__(self, spec: Spec, parts: Parts, problems: Problems) -> None:
        self.spec, self.parts, self.problems = spec, parts, problems
        self.layer = parts.layer
        self.rows: rows.Rows | None = self.layer.values.get("shapes")
        self.row_keys = self.rows.keys if self.rows else {}
        self.attrs = spec.attrs.names
        self.defined = {*parts.inputs, *self.row_keys, *self.attrs, *["seed"] * spec.op.random}
        self.results = [name for name in parts.outputs if not name.endswith(".grad")]
        self.outputs = set(self.results or ["out"])
        self.configs = {name: (each.config or spec.config).names for name, each in spec.overrides.items()}
        self.any_config = spec.config.names.union(*self.configs.values())

    def names(self, expression: Expr, defined: Collection[str], built_in: Collection[str]) -> None:
        for name in sorted(expression.names):
            if name in defined or name in built_in or self.problems.full:
                continue
            if name in self.any_config | _OF_CASE:
                message = f"{name!r} differs between kernels or variants, and is not set here"
            elif name in self.outputs:
                message = f"{name!r} is an output, which only `args` and a `check` can use"
            elif name in _RUNNING:
                message = f"{name!r} is not available while cases are listed"
            elif built_in is not _LISTING and (call := re.match(rf"({name}[\w.]*)\.(\w+)\(", expression.source)):
                message = unknown("name", name, defined, f"a module's function is named as {call[1]}:{call[2]}")
            else:
                offered = [*defined, *(other for other in built_in if other in _LISTING or other in _OF_CASE)]
                message = unknown("name", name, offered, "it is no input, symbol or attr of this spec")
            self.problems.add(expression.place, message)

    def code(self, expression: Expr, defined: Collection[str], built_in: Collection[str]) -> None:
        if not is_reference(expression.source, defined):
            self.names(expression, defined, built_in)

    def declared(self, key: str, of_spec: Any) -> Iterator[tuple[Place, Any]]:
        """The spec's value for a key, and those of the kernels that override it."""
        yield self.layer.places.get(key, self.layer.place), of_spec
        for kernel in self.parts.kernels.values():
            if key in kernel.overrides:
                yield kernel.places[key], kernel.overrides[key]

    def golden(self) -> None:
        spec, outputs = self.spec, self.parts.outputs
        checked = self.results and all("check" in (outputs[name].settings or ()) for name in self.results)
        if not (spec.op.golden or checked or spec.op.raises):
            self.problems.add(self.layer.place, "`golden` is missing: give the reference, or a `check` for each output")
        for declared in () if spec.op.golden or not checked else outputs.values():
            for key in (key for key in ("compare", "stands_for") if (declared.settings or {}).get(key)):
                self.problems.add(declared.place, f"`{key}` needs a golden")

    def clashes(self) -> None:
        places, inputs = self.layer.places, self.parts.inputs
        for name in self.attrs & {*inputs, *self.results}:
            self.problems.add(places["attrs"], f"{name!r} is both an attr and a tensor")
        for name in self.row_keys.keys() & set(self.results) - inputs.keys():
            self.problems.add(self.row_keys[name].place, f"{name!r} is an output: give its shape under `outputs`")
        for place, axis in self.declared("config", self.spec.config):
            for name in axis.names & {*self.defined, *self.results}:
                self.problems.add(place, f"{name!r} is in `config`, and also names a tensor, symbol or attr")

    def tensors(self) -> None:
        shaped = {*self.defined, *self.spec.own_shapes}
        for shape in self.spec.own_shapes.values():
            for size in expressions_of(shape):
                self.names(size, shaped, _LISTING)
        for declared in self.parts.inputs.values():
            for expression in expressions_of([(declared.settings or {}).get(key) for key in ("values", "domain")]):
                self.code(expression, self.defined, _SHARED)
            for keys, built_in in ((structures.SIZES, _LISTING), (("garbage", "strides"), _SHARED)):
                for expression in expressions_of([(declared.settings or {}).get(key) for key in keys]):
                    self.names(expression, self.defined, built_in)
        golden = self.parts.golden
        # A module's parameters have gradients too, and only running it shows their names.
        module = golden and ("init" in golden.lists or re.search(r"[:.][A-Z]\w*$", str(golden.form.target)))
        for name, declared in self.parts.outputs.items():
            owner = name.removesuffix(".grad")
            if not (name in self.results or module or owner in self.parts.inputs):
                self.problems.add(declared.place, unknown("input", owner, self.parts.inputs))
            for expression in (declared.settings or {}).get("check", ()):
                self.names(expression, {*self.defined, *self.outputs, *self.any_config, "golden", "close"}, _RUNNING)
            for expression in expressions_of([(declared.settings or {}).get(key) for key in ("defined", "stands_for")]):
                self.names(expression, {*self.defined, *self.outputs, "golden"}, _SHARED)
            if (value := (declared.settings or {}).get("stands_for")) and name not in value.names:
                self.problems.add(value.place, f"`stands_for` must use {name!r} itself, as in `{name} * scale`")
            if value and self.spec.op.random:
                self.problems.add(value.place, "`random` compares outputs as they are, so it takes no `stands_for`")

    def shapes(self) -> None:
        spec = self.spec
        for _, expression in spec.shapes.expressions:
            self.names(expression, self.defined, _LISTING)
        if self.rows is None:
            return
        free = self.parts.inputs.keys() - spec.own_shapes.keys()
        needed = [name for name, declared in self.parts.inputs.items() if declared.needs_shape]
        sizes = set().union(*map(rows.names_in_shape, spec.own_shapes.values())) & self.row_keys.keys()
        for keys, row in self.rows.kinds.items():
            if keys is None and not free:
                message = "no input takes this shape, as each has its own; give symbols, as in {N: 64}"
                self.problems.add(row.place, message)
                continue
            given = set(needed if keys is None else keys)
            for name in (name for name in needed if name not in given and not self.problems.full):
                near = nearest(name, given - self.parts.inputs.keys())
                hint = f"; is {near!r} meant to be {name!r}?" if near else ""
                self.problems.add(row.place, f"this row gives no shape for the input {name!r}{hint}")
            if given.isdisjoint(spec.own_shapes):
                for name in sizes - given - self.attrs - self.parts.inputs.keys():
                    self.problems.add(row.place, f"this row does not set {name!r}, which an input's shape needs")

    def dtypes(self) -> None:
        tensors = [*self.parts.inputs, *self.outputs, *self.parts.outputs]
        for place, axis in self.declared("dtypes", self.spec.dtypes):
            for row in (row for row in axis if not isinstance(row, str)):
                wrong = [unknown("tensor", name, tensors) for name in row if name not in tensors]
                if not wrong and row.keys().isdisjoint(self.parts.inputs):
                    wrong = ["a row of dtypes must name an input"]
                for message in wrong:
                    self.problems.add(place, message)

    def conditions(self) -> None:
        spec = self.spec
        for rules, config in [
            ((spec.where, spec.skip, spec.xfail), self.any_config),
            *(((each.skip, each.xfail), self.configs[name]) for name, each in spec.overrides.items()),
        ]:
            for expression in expressions_of(rules):
                self.names(expression, {*self.defined, *spec.own_shapes, *config}, _LISTING | _OF_CASE)
                self.spellings(expression)

    def spellings(self, expression: Expr) -> None:
        """A comparison with a misspelt dtype or variant would just never hold."""
        for word in () if "dtype" in self.defined else _compared_words(expression, "dtype"):
            if not dtypes.canonical(word):
                self.problems.add(expression.place, unknown("dtype", word, dtypes.ITEMSIZE))
        for word in () if "variant" in self.defined else _compared_words(expression, "variant"):
            try:
                variants.named(word)
            except ValueError as error:
                self.problems.add(expression.place, str(error))

    def forms(self) -> None:
        forms = [(parsed, self.configs[name]) for name, parsed in self.parts.kernels.items()]
        for parsed, config in [*forms, *([(self.parts.golden, set())] if self.parts.golden else [])]:
            defined = {*self.defined, *self.outputs, *config}
            running = _SHARED if parsed is self.parts.golden else _RUNNING
            if parsed.code:
                allocated = self.outputs & parsed.lists["args"].names if "args" in parsed.lists else ()
                self.code(parsed.code, {*self.defined, *allocated, *config}, running | _FRAMEWORKS)
            for key, expression in parsed.lists.items():
                if key != "grid" or expression.names <= defined | running:
                    self.names(expression, defined, running)
                elif parsed.file:
                    # A grid also sees the kernel's parameters, which an autotuner may set.
                    words = re.findall(r"\w+", parsed.file.read_text(encoding="utf-8", errors="replace"))
                    self.names(expression, defined, {*running, *words})


def check(spec: Spec, parts: Parts, problems: Problems) -> None:
    """A check is left out where a mistake that was already reported would only cause more."""
    checker, broken = _Checker(spec, parts, problems), parts.layer.broken
    naming = {"inputs", "outputs", "attrs", "shapes"}
    for run, needs in (
        (checker.golden, {"golden", "raises", "outputs"}),
        (checker.clashes, naming),
        (checker.shapes, naming),
        (checker.dtypes, naming),
        (checker.tensors, naming),
        (checker.forms, {*naming, "config"}),
        (checker.conditions, {*naming, "config", "kernel", "kernels"}),
    ):
        if broken.isdisjoint({"extends", *needs}):
            run()
