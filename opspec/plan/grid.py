"""One spec's axes, ready to be walked: how a workload and its cases are made, whatever the selection."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any

from opspec.expr.static import frozen
from opspec.plan import applicability, ids
from opspec.plan.case import Case, Workload, Xfail
from opspec.plan.nearest import Allows
from opspec.plan.properties import property_variants
from opspec.plan.sizes import Frame, Sizes, typing_of
from opspec.spec.axes import Axis, Position, Row
from opspec.spec.errors import SpecError, mistake
from opspec.spec.expression import Expr
from opspec.spec.spec import CaseRule, KernelOverrides, Spec
from opspec.spec.variants import BASE, INVENTED, Label, Variant, named
from opspec.variants.layouts import FAR

MAX_CASES = 10_000_000
MAX_CONFIGS = 100_000  # of one kernel: they all travel with one set of inputs
NO_KERNEL = "golden"  # stands in where a spec has none, so that it can be listed and audited
_KEPT_ROWS = 20_000  # worked out once, for all dtypes and attrs
_MAY_SHOW_LIMITS = frozenset({FAR, "sizes"})  # what these show may be a limit, and fails only if they are named
_NEIGHBOURS = 6
_NUMBERS = 16  # of the rules, and of the configs, that guide the search for an allowed size
_TRIES = 8  # for each axis, to find a neighbour that `where` and `skip` allow


@dataclass
class PlannedKernel:
    """A kernel, with the axes and rules that hold for it."""

    name: str
    prefix: str  # of its ids
    dtypes: frozenset[str]  # as in ids
    config: Axis
    variants: Mapping[Variant, applicability.Preferred]
    skip: tuple[CaseRule, ...]
    xfail: tuple[CaseRule, ...]
    unasked: frozenset[str]  # the parts of its variants that neither the spec nor the command names

    @cached_property
    def configs(self) -> list[tuple[str, Row]]:
        """Each with its part of an id. Not written out until the run is known to be within the limits."""
        return list({segment(row): row for row in self.config}.items())


class _CaseScope(dict[str, Any]):
    __slots__ = ("sizes",)
    sizes: Sizes

    def __missing__(self, name: str) -> Any:
        return self.sizes[name]


def segment(settings: Row) -> str:
    return f"/{ids.of_settings(settings)}" if settings else ""


def _holds(expression: Expr | None, scope: _CaseScope, derived_shape: bool) -> bool:
    try:
        return expression is None or bool(expression.value(scope))
    except SpecError:
        if derived_shape:  # a rule such as `x.shape[1] > 4` was not written for a shape that a variant made
            return False
        raise


class Grid:
    def __init__(self, spec: Spec, device: str, added: Iterable[Variant] = (), asked: Iterable[str] = ()) -> None:
        """`added` are variants that every kernel gets besides its own, and `asked` those that the command asks for."""
        self.spec, self.prefix = spec, ids.of_op(spec.op)
        self.device, self.added, self.asked = device, tuple(added), tuple(asked)
        self.frames: dict[str, Frame] = {}
        self.constant: dict[Position, Sizes] = {}
        self.size = 0  # cases, before `where` and with one for each variant
        self.kernels = [self._kernel(name) for name in spec.op.kernels or [NO_KERNEL]]
        self.hidden = {*spec.attrs.names, *spec.shapes.names, *(each.name for each in spec.op.inputs)}

    def _kernel(self, name: str) -> PlannedKernel:
        spec = self.spec
        overrides, kernel_spec = spec.overrides.get(name, KernelOverrides()), spec.op.kernels.get(name)
        typings = [typing_of(spec, row) for row in overrides.dtypes or spec.dtypes]
        for typing in typings:
            if typing.text not in self.frames:
                self.frames[typing.text] = Frame(spec, typing, self.device)
        words = spec.variants if overrides.variants is None else overrides.variants
        if any(variant.shape == "fuzz" for word in words for variant in named(word)):
            raise mistake(spec.place, "`fuzz` cannot be among a spec's variants; run `opspec fuzz` on the spec")
        variants = applicability.variants_of(kernel_spec.form if kernel_spec else None, words, self.added)
        if (grad := Variant(grad="grad")) in variants:  # a backward kernel has its own blocks and programs
            variants |= {
                grad._replace(shape=each.shape): None for each in self.added if each.label in ("sizes", "many")
            }
        promised = spec.properties if overrides.properties is None else overrides.properties
        variants |= dict.fromkeys(property_variants(variants, promised))
        dtypes, config = frozenset(typing.text for typing in typings), overrides.config or spec.config
        self.size += spec.shapes.size * len(dtypes) * spec.attrs.size * config.size * len(variants)
        if self.size > MAX_CASES:
            raise too_many(spec)
        if config.size > MAX_CONFIGS:
            raise mistake(spec.place, f"`config` has more than the limit of {MAX_CONFIGS:,} combinations")
        prefix = f"{self.prefix}/{ids.of_name(name)}/"
        skip, xfail = spec.skip + overrides.skip, spec.xfail + overrides.xfail
        asked = (part.strip() for word in (*words, *self.asked) for part in word.lower().split("+"))
        return PlannedKernel(name, prefix, dtypes, config, variants, skip, xfail, _MAY_SHOW_LIMITS.difference(asked))

    def kernels_at(self, frame: Frame) -> list[PlannedKernel]:
        return [kernel for kernel in self.kernels if frame.typing.text in kernel.dtypes]

    def sizes(self, frame: Frame, row_at: Position, attrs: Row) -> Sizes:
        if (same := self.constant.get(row_at)) is not None:
            return Sizes(frame, same.row, attrs, same)
        sizes = Sizes(frame, self.spec.shapes.row(row_at), attrs)
        if sizes.constant and len(self.constant) < _KEPT_ROWS:
            self.constant[row_at] = sizes
        return sizes

    def workload(self, sizes: Sizes, stem: str, variant: Variant, label: str) -> Workload:
        """`stem` is the part of an id that gives dtype, shape and attrs."""
        typing = sizes.frame.typing
        return Workload(
            self.spec.op,
            # A drawn case has the data that it will have once its row is written into the spec.
            f"{self.prefix}/{stem}/{variant._replace(shape=None).label if variant.shape == 'fuzz' else label}",
            typing.dtype,
            typing.dtypes,
            sizes.shapes,
            sizes.symbols,
            sizes.attrs,
            label,
            variant.values,
            None if variant.layout == FAR else variant.layout,  # the samples of `far` are dense
            variant.grad is not None,
            variant.resizes,
        )

    def cases(self, sizes: Sizes, stem: str, label: str, kernels: list[PlannedKernel], derived: bool) -> list[Case]:
        found: list[Case] = []
        for kernel in kernels:
            head, name = kernel.prefix + stem, kernel.name
            if self.spec.where or kernel.skip or kernel.xfail:
                kept = self._ruled(sizes, label, kernel, derived)
                found += [Case(f"{head}{text}/{label}", name, row, skip, xfail) for text, row, skip, xfail in kept]
            else:
                found += [Case(f"{head}{text}/{label}", name, config) for text, config in kernel.configs]
        if parts := _MAY_SHOW_LIMITS.intersection(label.split("+")):
            unasked = {kernel.name for kernel in kernels if parts <= kernel.unasked}
            return [case._replace(unasked=case.kernel in unasked) for case in found]
        return found

    def _ruled(
        self, sizes: Sizes, label: str, kernel: PlannedKernel, derived: bool
    ) -> Iterator[tuple[str, Row, str | None, Xfail | None]]:
        """The configs that `where` allows, each with its part of an id, its reason to skip, and its xfail."""
        own = {"variant": Label(label), "kernel": kernel.name}
        context = {key: value for key, value in own.items() if key not in self.hidden}
        for text, config in kernel.configs:
            scope = _CaseScope(context)
            scope.sizes = sizes
            for key, value in config.items():
                scope[key] = frozen(value)
            if _holds(self.spec.where, scope, derived):
                skip = next((each.reason for each in kernel.skip if _holds(each.when, scope, derived)), None)
                rule = next((each for each in kernel.xfail if _holds(each.when, scope, derived)), None)
                # Nobody has promised that a known fault shows at an invented size, and a skip there tells nothing.
                if (skip is None and rule is None) or named(label)[0].shape not in INVENTED:
                    yield text, config, skip, rule and Xfail(rule.reason, rule.kind)

    def allows(self, label: str, kernels: list[PlannedKernel], sizes: Sizes) -> bool:
        """Whether any of these kernels would have a case at a shape that a variant made."""
        return any(
            not (self.spec.where or kernel.skip or kernel.xfail) or any(self._ruled(sizes, label, kernel, True))
            for kernel in kernels
        )

    def rules(self, label: str, kernels: list[PlannedKernel]) -> list[Allows]:
        """`allows` for all kernels together, or for each if `where` tells them apart."""
        apart = self.spec.where and "kernel" in self.spec.where.names
        return [partial(self.allows, label, some) for some in ([[each] for each in kernels] if apart else [kernels])]

    @cached_property
    def config_numbers(self) -> frozenset[int]:
        rows = (row for kernel in self.kernels for factor in kernel.config.factors for row in factor)
        return frozenset(value for row in rows for value in row.values() if type(value) is int and value > 0)

    @cached_property
    def numbers(self) -> frozenset[int]:
        """Those that a rule may compare a size with, or divide it by."""
        conditions = [self.spec.where, *(rule.when for each in self.kernels for rule in each.skip + each.xfail)]
        written = {int(text) for each in conditions if each for text in re.findall(r"\b[1-9]\d{0,17}\b", each.source)}
        return frozenset(sorted(written)[:_NUMBERS] + sorted(self.config_numbers)[:_NUMBERS])

    def neighbours(
        self, sizes: Sizes, cases: Iterable[Case], row_at: Position, attrs_at: Position
    ) -> tuple[Workload, ...]:
        """Base workloads one step away on one axis, on which the kernels of `cases` are all meant to work."""
        spec, frame, attrs = self.spec, sizes.frame, self.spec.attrs.row(attrs_at)
        needed = {(case.kernel, segment(case.config)) for case in cases if case.skip is None}
        names = {kernel for kernel, _ in needed}
        frames = list(self.frames.values())
        at = frames.index(frame)
        axes = [
            ((other, sizes.row, attrs) for other in [*frames[at + 1 :], *frames[:at]]),
            ((frame, row, attrs) for row in _following(spec.shapes, row_at)),
            *([(frame, sizes.row, row) for row in _along(spec.attrs, attrs_at, n)] for n in range(len(attrs_at))),
        ]
        found = {stem_of(sizes)}
        workloads: list[Workload] = []
        for steps in axes if needed else ():
            for step in islice(steps, _TRIES):
                try:
                    other = Sizes(*step)
                    stem = stem_of(other)
                    kernels = [each for each in self.kernels_at(step[0]) if each.name in names]
                    there = self.cases(other, stem, "base", kernels, False)
                except SpecError:
                    continue
                sound = {(case.kernel, segment(case.config)) for case in there if not (case.skip or case.xfail)}
                if stem not in found and needed <= sound:
                    found.add(stem)
                    workloads.append(self.workload(other, stem, BASE, "base"))
                    break
        return tuple(workloads[:_NEIGHBOURS])


def stem_of(sizes: Sizes) -> str:
    return f"{sizes.frame.typing.text}/{sizes.text}{segment(sizes.attrs)}"


def too_many(spec: Spec) -> SpecError:
    return mistake(spec.place, f"the axes multiply to more than the limit of {MAX_CASES:,} cases")


def _following(axis: Axis, position: Position) -> Iterator[Row]:
    for _ in range(axis.size - 1):
        position = axis.after(position)
        yield axis.row(position)


def _along(axis: Axis, position: Position, factor: int) -> Iterator[Row]:
    length = len(axis.factors[factor])
    for step in range(1, min(length, _TRIES + 1)):
        yield axis.row((*position[:factor], (position[factor] + step) % length, *position[factor + 1 :]))
