"""The specs and kernels that `where` leaves without a case, whatever the selection."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from opspec.plan import ids, matrix
from opspec.plan.filter import CaseFilter
from opspec.plan.selection import Selection
from opspec.spec.errors import SpecError
from opspec.spec.spec import Spec

_EVERY_CASE = (Selection(), Selection(variants=("grad", "huge")))  # those two exist only when they are asked for
_NAMED = 10


class NoCases(NamedTuple):
    message: str
    fails: bool  # False if the spec may well mean it

    @classmethod
    def of(cls, reason: str, kernels: Sequence[str], fails: bool) -> list[NoCases]:
        """One that names these kernels in the place of `{}`, if there are any."""
        names = ", ".join(kernels[:_NAMED]) + (f" and {len(kernels) - _NAMED:,} more" if kernels[_NAMED:] else "")
        return [cls(reason.format(names), fails)] if kernels else []


def _left_out(spec: Spec, device: str) -> set[str]:
    """The kernels that have no case."""
    kernels = set(spec.op.kernels)
    try:
        for selection in _EVERY_CASE:
            for group in matrix.groups([replace(spec, tags=())], selection, device):
                kernels.difference_update(case.kernel for case in group.cases)
                if not kernels:
                    return kernels
    except SpecError:  # in cases that this run did not select
        return set()
    return kernels


def _is_empty(spec: Spec, device: str) -> bool:
    return len(_left_out(spec, device)) == len(spec.op.kernels)


def _is_wanted(spec: Spec, case_filter: CaseFilter) -> bool:
    prefixes = [f"{ids.of_op(spec.op)}/{ids.of_name(kernel)}/" for kernel in spec.op.kernels]
    named = not case_filter.text or any(text in prefix for text in case_filter.text for prefix in prefixes)
    return named and not case_filter.ids and case_filter.takes_spec(spec)


def _has_use(spec: Spec, suites: Sequence[Spec], device: str) -> bool:
    """Whether a `where` that empties this suite was written for others too, and they have cases."""
    assert spec.where
    place = spec.where.place
    inherited = place.file != spec.place.file
    return any(
        (inherited or (each.where and each.where.place == place)) and not _is_empty(each, device) for each in suites
    )


def find(specs: Sequence[Spec], selection: Selection, device: str) -> Iterator[NoCases]:
    case_filter = CaseFilter(selection)
    for spec in specs:
        if not (spec.where and _is_wanted(spec, case_filter) and (kernels := _left_out(spec, device))):
            continue
        op, where = spec.op, spec.where
        name = op.name if op.suite is None else f"{op.name}/{op.suite}"
        devices = {"cpu", "cuda", *re.findall(r"""["']([\w:]+)["']""", where.source)} if "device" in where.names else ()
        if len(kernels) < len(op.kernels):
            for kernel in sorted(kernels):
                yield NoCases(f"{where.place}: {name} has no cases for the kernel {kernel}: `where` leaves none", False)
        elif not all(_is_empty(spec, other) for other in devices):
            yield NoCases(f"{where.place}: {name} has no cases on {device}: `where` leaves none", False)
        else:
            suites = [other for other in specs if other.place == spec.place and other is not spec]
            yield NoCases(
                f"{where.place}: {name} has no cases: `where` leaves none", not _has_use(spec, suites, device)
            )
