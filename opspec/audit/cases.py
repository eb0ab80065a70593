"""What a spec, with all its suites, asks of one kernel."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from opspec.execute.requirements import DEVICES
from opspec.plan import matrix
from opspec.plan.case import Case, CaseGroup, Workload
from opspec.plan.selection import Selection
from opspec.spec.op import Tolerances
from opspec.spec.spec import KernelOverrides, Spec


class AuditCase(NamedTuple):
    """A workload, as one kernel meets it."""

    spec: Spec
    group: CaseGroup
    tolerance: Tolerances
    case: Case  # one that counts, if there is one
    excuse: str | None  # why its cases can catch nothing

    @property
    def workload(self) -> Workload:
        return self.group.workload

    def at(self, workload: Workload) -> AuditCase:
        return self._replace(group=self.group._replace(workload=workload))

    @property
    def size(self) -> int:
        shapes = self.workload.shapes
        return sum(math.prod(shapes[each.name]) for each in self.workload.op.inputs)


@dataclass(frozen=True)
class KernelSuite:
    kernel: str
    suites: tuple[Spec, ...]  # with no other kernel, and this one's own settings in place of theirs
    selection: Selection
    device: str

    @classmethod
    def of(cls, kernel: str, suites: list[Spec], selection: Selection, device: str) -> KernelSuite:
        kept = []
        for spec in suites:
            own, kernel_spec = spec.own.get(kernel, KernelOverrides()), spec.op.kernels.get(kernel)
            if kernel_spec:  # `skip` and `where` are to see the device that the kernel would run on
                device = next((name for name in kernel_spec.requires if name in DEVICES), device)
            kept.append(
                replace(
                    spec,
                    op=replace(spec.op, kernels={kernel: kernel_spec} if kernel_spec else {}),
                    variants=spec.variants if own.variants is None else own.variants,
                    tolerance=kernel_spec.tolerance if kernel_spec else spec.tolerance,
                    skip=spec.skip + own.skip,
                    xfail=spec.xfail + own.xfail,
                    own={kernel: own._replace(variants=None, skip=(), xfail=())},
                )
            )
        return cls(kernel, tuple(kept), selection, device)

    def questions(self) -> Iterator[AuditCase]:
        for spec in self.suites:
            for group in matrix.groups([spec], self.selection, self.device):
                if "huge" in group.workload.variant:  # in float64 these fit no host
                    continue
                case = min(group.cases, key=lambda case: case.skip is not None or case.xfail is not None)
                excuse = case.skip if case.skip is not None else case.xfail and case.xfail.reason
                yield AuditCase(spec, group, spec.tolerance, case, excuse)
