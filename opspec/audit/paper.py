"""What a spec, with all its suites, asks of one kernel."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from opspec.plan import matrix
from opspec.plan.case import Case, Cell, Unit
from opspec.plan.selection import Selection
from opspec.run.requires import DEVICES
from opspec.spec.definition import Own, Spec
from opspec.spec.model import Tolerances


class Question(NamedTuple):
    """A cell, as one kernel meets it."""

    spec: Spec
    unit: Unit
    tolerance: Tolerances
    case: Case  # one that counts, if there is one
    excuse: str | None  # why its cases can catch nothing

    @property
    def cell(self) -> Cell:
        return self.unit.cell

    def at(self, cell: Cell) -> Question:
        return self._replace(unit=self.unit._replace(cell=cell))

    @property
    def size(self) -> int:
        shapes = self.cell.shapes
        return sum(math.prod(shapes[each.name]) for each in self.cell.op.inputs)


@dataclass(frozen=True)
class Paper:
    kernel: str
    suites: tuple[Spec, ...]  # with no other kernel, and this one's own settings in place of theirs
    selection: Selection
    device: str

    @classmethod
    def of(cls, kernel: str, suites: list[Spec], selection: Selection, device: str) -> Paper:
        kept = []
        for spec in suites:
            own, subject = spec.own.get(kernel, Own()), spec.op.subjects.get(kernel)
            if subject:  # `skip` and `where` are to see the device that the kernel would run on
                device = next((name for name in subject.requires if name in DEVICES), device)
            kept.append(
                replace(
                    spec,
                    op=replace(spec.op, subjects={kernel: subject} if subject else {}),
                    variants=spec.variants if own.variants is None else own.variants,
                    tolerance=subject.tolerance if subject else spec.tolerance,
                    skip=spec.skip + own.skip,
                    xfail=spec.xfail + own.xfail,
                    own={kernel: own._replace(variants=None, skip=(), xfail=())},
                )
            )
        return cls(kernel, tuple(kept), selection, device)

    def questions(self) -> Iterator[Question]:
        for spec in self.suites:
            for unit in matrix.units([spec], self.selection, self.device):
                if "huge" in unit.cell.variant:  # in float64 these fit no host
                    continue
                case = min(unit.cases, key=lambda case: case.skip is not None or case.xfail is not None)
                excuse = case.skip if case.skip is not None else case.xfail and case.xfail.reason
                yield Question(spec, unit, spec.tolerance, case, excuse)
