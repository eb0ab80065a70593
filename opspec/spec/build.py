"""From the merged keys to a Spec."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from opspec.backends.registry import backends
from opspec.spec.axes import Axis, Shape
from opspec.spec.errors import Problems
from opspec.spec.expression import Expr
from opspec.spec.op import Input, KernelSpec, Op, Output, ValueSource
from opspec.spec.schema import rows, structures
from opspec.spec.schema.document import Layer
from opspec.spec.schema.kernels import ParsedKernel
from opspec.spec.schema.tensors import AUTO, Declared
from opspec.spec.spec import KernelOverrides, Spec
from opspec.spec.structures import Indices, Number
from opspec.spec.validate import CONTEXT, Parts, check, expressions_of

_AS_WRITTEN = ("description", "tags", "dtypes", "attrs", "config", "variants", "where", "skip", "xfail")


def _as_text(value: Any) -> Any:
    """A setting as workers get it: expressions are text."""
    if isinstance(value, ValueSource):
        return replace(value, data=_as_text(value.data))
    if isinstance(value, tuple):
        return tuple(map(_as_text, value))
    return value.source if isinstance(value, Expr) else value


def _settings(declared: Declared) -> dict[str, Any]:
    return {key: _as_text(value) for key, value in (declared.settings or {}).items()}


def _inputs(declared: Mapping[str, Declared], problems: Problems) -> tuple[Input, ...]:
    written = {name: each.settings or {} for name, each in declared.items()}
    sources = {settings["quantize"].source for settings in written.values() if "quantize" in settings}
    inputs = []
    for name, each in declared.items():
        given = {key: value for key, value in _settings(each).items() if key not in structures.KEYS}
        structure = None
        with problems.caught():
            structure = structures.structure_of(name, each.place, written)
        if structure:
            given = {"dtype": structure.dtype, **given, "grad": structure.drawn and given.get("grad", True)}
        if isinstance(structure, Number):
            constant = "values" in given and given["values"].form == "repeat"
            given = {"vary": not constant, **given, "grad": False}
        if isinstance(structure, Number) or name in sources or "normalize" in given:
            given["finite"] = True
        made = Input(name, structure=structure, **given)
        inputs.append(replace(made, place=each.place) if made.special else made)
    return tuple(inputs)


def _own_shapes(op: Op, parts: Parts) -> dict[str, Shape]:
    """For a structure that gives its input's shape: the sizes that it is computed from."""
    tensors = {name: each.settings or {} for name, each in {**parts.outputs, **parts.inputs}.items()}
    shapes = {name: settings["shape"] for name, settings in tensors.items() if "shape" in settings}
    for each in op.special_inputs:
        if each.structure and not isinstance(each.structure, Indices):
            shapes.setdefault(each.name, each.structure.sizes)
    return shapes


def _names(expressions: Iterable[Expr]) -> set[str]:
    return {name for expression in expressions for name in expression.names}


def _row_attrs(parts: Parts, keys: Iterable[str]) -> set[str]:
    """The keys of shape rows that are attrs, though `attrs` does not list them.

    Such a key is not in capitals and is no size of an input. The golden uses it, or no kernel or shape does.
    Conditions and checks don't count: adding one must not change how the op is called.
    """
    of_inputs = _names(each for declared in parts.inputs.values() for each in expressions_of(declared.settings))
    of_golden = _names(expressions_of(parts.golden))
    shapes = [each.settings.get("shape") for each in parts.outputs.values() if each.settings]
    of_others = _names(expressions_of([shapes, [(each.code, each.lists) for each in parts.kernels.values()]]))
    candidates = {key for key in keys if not key.isupper()} - of_inputs
    return candidates - (of_others - of_golden)


def _shapes(parts: Parts) -> tuple[Axis, frozenset[str]]:
    """The axis, and which keys of its rows are attrs."""
    values, inputs = parts.layer.values, parts.inputs
    if (given := values.get("shapes")) is None:
        shaped = any(each.has_shape for each in inputs.values())
        return Axis() if shaped and not any(each.needs_shape for each in inputs.values()) else rows.DEFAULT, frozenset()
    keys = frozenset(given.keys.keys() - inputs.keys())
    listed = values.get("attrs", Axis()).names
    shapes = [each.settings.get("shape") for each in inputs.values() if each.settings]
    sizes = keys.intersection(size.source for size in expressions_of(shapes)) - listed
    known = keys.union(inputs, listed, CONTEXT) if keys else keys
    axis = given.axis(frozenset(given.keys.keys() & inputs.keys()), keys & listed, sizes, known)
    unlisted = _row_attrs(parts, keys - listed) if keys - listed else set()
    for name, expression in axis.expressions if unlisted else ():
        unlisted -= {name, *expression.names}  # computed from sizes, or a size is computed from it
    return axis, keys & listed | unlisted


def _kernels(parts: Parts) -> dict[str, KernelSpec]:
    values = parts.layer.values

    def needs(parsed: ParsedKernel | None) -> tuple[str, ...]:
        if parsed is None:
            return ()
        return (*parsed.overrides.get("requires", ()), *backends()[parsed.form.backend].requires(parsed.form))

    shared = (*values.get("requires", ()), *needs(parts.golden))
    kernels = {}
    for name, kernel in parts.kernels.items():
        tolerance = kernel.overrides.get("tolerance", values.get("tolerance", AUTO))
        kernels[name] = KernelSpec(name, kernel.form, tolerance, tuple(dict.fromkeys((*shared, *needs(kernel)))))
    return kernels


def _overrides(given: Mapping[str, Any]) -> KernelOverrides:
    return KernelOverrides(**{key: given[key] for key in KernelOverrides._fields if key in given})


def _parts(layer: Layer, kernel: ParsedKernel | None) -> Parts:
    values = layer.values
    lone = kernel or values.get("kernel")
    kernels: Mapping[str, ParsedKernel] = {lone.form.backend: lone} if lone else values.get("kernels", {})
    inputs = values["inputs"].tensors if "inputs" in values else {"x": Declared({}, layer.place)}
    outputs = values["outputs"].tensors if "outputs" in values else {}
    return Parts(layer, inputs, outputs, values.get("golden"), kernels)


def build(
    layer: Layer, suite: str | None, source: tuple[str, ...], kernel: ParsedKernel | None, problems: Problems
) -> Spec:
    """`kernel` replaces the layer's. The Spec is of no use if this adds to `problems`."""
    values, parts = layer.values, _parts(layer, kernel)
    golden, shapes, row_attrs = parts.golden, Axis(), frozenset[str]()
    if "op" not in values and layer.broken.isdisjoint({"op", "extends"}):
        problems.add(layer.place, "`op` is missing: give the op a name")
    with problems.caught():
        shapes, row_attrs = _shapes(parts)
    op = Op(
        key=repr((str(layer.place), suite, source, kernel and kernel.form.target)),
        name=values.get("op", ""),
        suite=suite,
        source=source,
        golden=golden.form if golden else None,
        promote=golden.overrides.get("promote", not backends()[golden.form.backend].pointers) if golden else False,
        inputs=_inputs(parts.inputs, problems),
        outputs=tuple(Output(name, **_settings(declared)) for name, declared in parts.outputs.items()),
        kernels=_kernels(parts),
        **{key: values[key] for key in ("raises", "timeout", "training") if key in values},
        **values.get("random", {"random": any(_settings(each).get("random") for each in parts.outputs.values())}),
    )
    spec = Spec(
        op,
        layer.place,
        shapes,
        row_attrs=row_attrs,
        tolerance=values.get("tolerance", AUTO),
        own_shapes=_own_shapes(op, parts),
        overrides={name: _overrides(each.overrides) for name, each in parts.kernels.items()},
        **{key: values[key] for key in (*_AS_WRITTEN, "properties") if key in values},
    )
    check(spec, parts, problems)
    return spec
