"""A loaded spec: the op, and the axes and rules that its cases come from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from opspec.spec.axes import Axis, Shape
from opspec.spec.errors import Place
from opspec.spec.expression import Expr
from opspec.spec.op import Op, Tolerance, Tolerances

DtypeRow = str | Mapping[str, str]  # one dtype for all, or tensor -> dtype


class CaseRule(NamedTuple):
    """An entry of `skip` or `xfail`."""

    reason: str
    when: Expr | None = None
    kind: str | None = None


class KernelOverrides(NamedTuple):
    """What a kernel's long form says of its cases. An axis replaces the spec's; `skip` and `xfail` add to it."""

    config: Axis | None = None
    dtypes: tuple[DtypeRow, ...] | None = None
    variants: tuple[str, ...] | None = None
    skip: tuple[CaseRule, ...] = ()
    xfail: tuple[CaseRule, ...] = ()
    properties: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Spec:
    """One document, or one of its suites."""

    op: Op
    place: Place
    shapes: Axis
    description: str = ""
    tags: tuple[str, ...] = ()
    row_attrs: frozenset[str] = frozenset()  # the keys of shape rows that are attrs
    own_shapes: Mapping[str, Shape] = field(default_factory=dict)  # of inputs and outputs
    dtypes: tuple[DtypeRow, ...] = ("float32",)
    attrs: Axis = field(default_factory=Axis)
    config: Axis = field(default_factory=Axis)
    variants: tuple[str, ...] = ("values",)  # names, groups and combinations
    properties: tuple[str, ...] = ()
    where: Expr | None = None
    skip: tuple[CaseRule, ...] = ()
    xfail: tuple[CaseRule, ...] = ()
    overrides: Mapping[str, KernelOverrides] = field(default_factory=dict)  # by kernel
    tolerance: Tolerances = field(default_factory=lambda: {"default": Tolerance()})  # of a kernel that has none
