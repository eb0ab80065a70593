"""A drawn case as a row of `shapes`."""

from __future__ import annotations

from typing import Any

from opspec.plan.case import Workload
from opspec.spec.expression import Expr
from opspec.spec.spec import Spec
from opspec.spec.write import flow


def _computed(spec: Spec, workload: Workload, name: str, value: Any) -> Any:
    """The expression that every row gives this symbol, or else its value. As a number it would not follow `tail`."""
    written = [row[name] for factor in spec.shapes.factors for row in factor if name in row]
    sizes = {*workload.symbols, *workload.shapes}
    sources = {each.source if isinstance(each, Expr) and not sizes.isdisjoint(each.names) else None for each in written}
    return (sources.pop() if len(sources) == 1 else None) or value


def row_of(spec: Spec, workload: Workload) -> str:
    names = [each.name for each in spec.op.inputs]
    shapes = {name: workload.shapes[name] for name in names if name not in spec.own_shapes or name in spec.shapes.names}
    symbols = {name: _computed(spec, workload, name, value) for name, value in workload.symbols.items()}
    rest = {**symbols, **{name: workload.attrs[name] for name in workload.attrs if name in spec.row_attrs}}
    if not rest and len(set(shapes.values())) == 1 and spec.own_shapes.keys().isdisjoint(shapes):
        return flow(next(iter(shapes.values())))
    return flow({**shapes, **rest})
