"""Specs as work for the pool. A group is a spec with all its suites, and its cases are its kernels."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from opspec.plan.case import Case, CaseGroup, Workload
from opspec.plan.filter import CaseFilter
from opspec.plan.grid import NO_KERNEL
from opspec.plan.selection import Selection
from opspec.spec.spec import Spec


class AuditInput(NamedTuple):
    """The `job_input` of a group."""

    suites: Mapping[str, list[Spec]]  # by kernel: those that have it
    selection: Selection


def left_out(specs: Sequence[Spec]) -> list[str]:
    """The ops that only test `raises`."""
    judged = {(spec.place, spec.op.name) for spec in specs if not spec.op.raises}
    return list(dict.fromkeys(spec.op.name for spec in specs if (spec.place, spec.op.name) not in judged))


def groups(specs: Sequence[Spec], selection: Selection) -> Iterator[CaseGroup]:
    """Suites that expect the kernel to raise have no result to get wrong, and are left out."""
    documents: dict[tuple[str, str], list[Spec]] = {}
    for spec in filter(CaseFilter(selection).takes_spec, specs):
        if not spec.op.raises:
            documents.setdefault((str(spec.place), spec.op.name), []).append(spec)
    for (place, _), suites in documents.items():
        kernels: dict[str, list[Spec]] = {}
        for spec in suites:
            for kernel in spec.op.kernels or [NO_KERNEL]:
                kernels.setdefault(kernel, []).append(spec)
        # The job makes the real workloads. The pool needs this one only for the op's name and timeout.
        workload = Workload(replace(suites[0].op, suite=None, kernels={}), place, "", {}, {}, {}, {}, "")
        given = AuditInput(kernels, selection)
        yield CaseGroup(workload, tuple(Case(place, name, {}) for name in kernels), job_input=given)
