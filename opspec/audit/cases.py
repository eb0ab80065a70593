"""The cases that a spec, with all its suites, has for one kernel."""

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
    """A workload, with one kernel's tolerance and cases."""

    spec: Spec
    group: CaseGroup
    tolerance: Tolerances
    planned: Case  # one that is neither skipped nor xfailed, if there is one
    skip_reason: str | None  # if all its cases are skipped or xfailed, and so can kill no mutant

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
class AuditedKernel:
    kernel: str
    suites: tuple[Spec, ...]  # with no other kernel, and this one's own settings in place of theirs
    selection: Selection
    device: str

    @classmethod
    def of(cls, kernel: str, suites: list[Spec], selection: Selection, device: str) -> AuditedKernel:
        kept = []
        for spec in suites:
            overrides, kernel_spec = spec.overrides.get(kernel, KernelOverrides()), spec.op.kernels.get(kernel)
            if kernel_spec:  # `skip` and `where` are to see the device that the kernel would run on
                device = next((name for name in kernel_spec.requires if name in DEVICES), device)
            alone = replace(
                spec,
                op=replace(spec.op, kernels={kernel: kernel_spec} if kernel_spec else {}),
                variants=spec.variants if overrides.variants is None else overrides.variants,
                tolerance=kernel_spec.tolerance if kernel_spec else spec.tolerance,
                skip=spec.skip + overrides.skip,
                xfail=spec.xfail + overrides.xfail,
                overrides={kernel: overrides._replace(variants=None, skip=(), xfail=())},
            )
            kept.append(alone)
        return cls(kernel, tuple(kept), selection, device)

    def cases(self) -> Iterator[AuditCase]:
        for spec in self.suites:
            for group in matrix.groups([spec], self.selection, self.device):
                if {"huge", "many"} & set(group.workload.variant.split("+")):  # these may not fit in memory
                    continue
                case = min(group.cases, key=lambda case: case.skip is not None or case.xfail is not None)
                skip_reason = case.skip if case.skip is not None else case.xfail and case.xfail.reason
                yield AuditCase(spec, group, spec.tolerance, case, skip_reason)
