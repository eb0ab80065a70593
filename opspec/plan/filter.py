"""Applies a Selection. Where it can, it rules out whole axes before any workload is made."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from opspec import dtypes
from opspec.plan import ids
from opspec.plan.case import Case
from opspec.plan.selection import Selection
from opspec.plan.sizes import Typing
from opspec.spec import variants
from opspec.spec.axes import Axis, Position, Row
from opspec.spec.errors import Place, Problems, unknown
from opspec.spec.spec import Spec
from opspec.spec.variants import Variant
from opspec.variants.properties import PROPERTIES


class CaseFilter:
    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        problems = Problems()
        self.dtypes: set[str] = set()
        for word in selection.dtypes:
            if name := dtypes.canonical(word):
                self.dtypes.add(name)
            elif word.lower() in dtypes.GROUPS:
                self.dtypes.update(dtypes.GROUPS[word.lower()])
            else:
                problems.add(Place("--dtype"), unknown("dtype", word, [*dtypes.ITEMSIZE, *dtypes.GROUPS]))
        self.variants: list[Variant] = []
        for word in selection.variants:
            try:
                self.variants += variants.named(word)
            except ValueError as error:
                problems.add(Place("--variant"), str(error))
        self.properties = [word.lower().replace("-", "_") for word in selection.properties]
        for word in self.properties:
            if word not in PROPERTIES:
                problems.add(Place("--property"), unknown("property", word, PROPERTIES))
        problems.check()

        self.text = [*selection.text, *(ids.of_name(text) for text in selection.text if "/" not in text)]
        self.ids = frozenset(selection.ids)
        self.segments = {segment for each in self.ids for segment in each.split("/")}
        self.settings = {setting for segment in self.segments for setting in segment.split(",")}
        self.of_ids: list[Variant] = []
        for label in sorted({each.rpartition("/")[2] for each in self.ids}):
            with suppress(ValueError):  # reported as an id that matches nothing
                self.of_ids += (variant for variant in variants.named(label) if variant.label == label)
        self.added = [each for each in (*self.variants, *self.of_ids) if each.parts & variants.BY_NAME_ONLY]
        self.added += (each for each in self.of_ids if each.shape in variants.INVENTED)
        self.added += variants.expanded(variants.DEEP if selection.deep else ())
        self.added += variants.expanded(self.properties)
        # Selecting `sizes` does not ask for it, so that such a case has the same verdict alone as in the whole run.
        self.asked = [each.layout for each in (*self.variants, *self.of_ids) if each.layout]
        self.asked += ["sizes"] * selection.deep

    def takes_spec(self, spec: Spec) -> bool:
        tags = self.selection.tags
        if self.ids and ids.of_name(spec.op.name) not in self.segments:
            return False
        return not set(tags).isdisjoint(spec.tags) if tags else bool(self.ids) or "manual" not in spec.tags

    def takes_typing(self, typing: Typing) -> bool:
        return (not self.dtypes or typing.dtype in self.dtypes) and (not self.ids or typing.text in self.segments)

    def takes_variant(self, variant: Variant) -> bool:
        if self.ids and variant not in self.of_ids:
            return False
        if variant.prop in self.properties:
            return True
        return not self.variants or any(wanted.parts <= variant.parts for wanted in self.variants)

    @staticmethod
    def in_shard(key: str, index: int, count: int) -> bool:
        return ids.turn(key, count) == index - 1

    def kept(self, cases: list[Case]) -> list[Case]:
        if self.ids:
            cases = [case for case in cases if case.id in self.ids]
        return [case for case in cases if any(text in case.id for text in self.text)] if self.text else cases

    def positions(self, axis: Axis, overridden: frozenset[str] = frozenset()) -> Iterator[Position]:
        """The rows that the wanted ids can have come from."""
        if not self.ids or any(variant.shape == "huge" for variant in self.of_ids):
            return axis.positions()

        def changes(row: Row) -> int:
            numbers = ({name: value} for name, value in row.items() if type(value) is int and name not in overridden)
            return sum(ids.of_settings(each) not in self.settings for each in numbers)

        counts = [list(map(changes, factor)) for factor in axis.factors]

        def changed_in(factor: int | None) -> Iterator[Position]:
            rows = ([at for at, n in enumerate(each) if n == (place == factor)] for place, each in enumerate(counts))
            return product(*rows)

        # A variant that is made for each row changes at most one of its symbols.
        factors = range(len(counts)) if any(variant.shape for variant in self.of_ids) else ()
        return heapq.merge(*map(changed_in, (None, *factors)))
