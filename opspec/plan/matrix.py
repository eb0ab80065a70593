"""Specs to groups: every workload that the selection asks for, made as it is needed."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from opspec.plan import applicability
from opspec.plan.case import CaseGroup
from opspec.plan.filter import CaseFilter
from opspec.plan.grid import MAX_CASES, Grid, Runner, segment, stem_of, too_many
from opspec.plan.selection import Selection
from opspec.plan.shape_editor import Editor
from opspec.plan.sizes import Frame, Sizes
from opspec.spec.axes import Position, Row
from opspec.spec.errors import Place, Problems, mistake
from opspec.spec.spec import Spec
from opspec.spec.variants import BASE, Variant

_ROWS_WITH_NEIGHBOURS = 3
_HUGE_TRIES = 8  # rows, largest first, for one that `where` still allows once it has grown
_KEPT_ATTRS = 10_000  # more combinations than this are made again for each shape, not held


class _Step(NamedTuple):
    """A variant, and the kernels that get it."""

    variant: Variant
    label: str
    runners: list[Runner]
    crossed: list[Runner]  # those that get it only as a cross of `all`


class _Walk:
    """The groups of one spec at one row of `dtypes`."""

    def __init__(self, grid: Grid, frame: Frame, sieve: CaseFilter) -> None:
        self.grid, self.frame, self.sieve, self.spec = grid, frame, sieve, grid.spec
        self.runners = [runner for runner in grid.runners if frame.typing.text in runner.dtypes]
        self.steps = [
            _Step(
                variant,
                variant.label,
                having := [runner for runner in self.runners if variant in runner.variants],
                [runner for runner in having if runner.variants[variant] is not None],
            )
            for variant in dict.fromkeys(variant for runner in self.runners for variant in runner.variants)
            if sieve.takes_variant(variant) and applicability.fits_dtypes(variant, frame)
        ]
        self.seen: set[int] = set()  # hashes of workloads: rows and variants may coincide, and keys take more room
        first = frame is next(iter(grid.frames.values()))
        self.probed = set(islice(self.spec.shapes.positions(), _ROWS_WITH_NEIGHBOURS if first else 0))

    def attrs(self) -> Iterator[tuple[Position, Row, str]]:
        for position in self.sieve.positions(self.spec.attrs, self.spec.row_attrs):
            row = self.spec.attrs.row(position)
            yield position, row, segment(row)

    def __iter__(self) -> Iterator[CaseGroup]:
        spec, frame = self.spec, self.frame
        steps = [step for step in self.steps if step.variant.shape != "huge"]
        kept = list(self.attrs()) if spec.attrs.size <= _KEPT_ATTRS else None
        for row_at in self.sieve.positions(spec.shapes) if steps else ():
            for attrs_at, attrs, text in self.attrs() if kept is None else kept:
                sizes = self.grid.sizes(frame, row_at, attrs)
                yield from self.groups(sizes, segment(sizes.attrs) if spec.row_attrs else text, steps, row_at, attrs_at)
        for step in self.steps:
            if step.variant.shape == "huge":
                yield from self.huge(step)

    def is_new(self, key: str) -> bool:
        before = len(self.seen)
        self.seen.add(hash(key))
        return len(self.seen) > before

    def groups(
        self, sizes: Sizes, attrs: str, steps: list[_Step], row_at: Position, attrs_at: Position
    ) -> Iterator[CaseGroup]:
        dtype = self.frame.typing.text
        stem = f"{dtype}/{sizes.text}{attrs}"
        is_new = self.is_new(stem)
        editor = None
        for step in steps:
            variant = step.variant
            if variant.shape is None:
                if is_new and (group := self.group(sizes, stem, step, 0, row_at, attrs_at)):
                    yield group
                continue
            editor = editor or Editor(sizes)
            for rank, other in enumerate(editor.derived_shape(variant.shape)):
                if rank and len(step.crossed) == len(step.runners):
                    break
                other_stem = f"{dtype}/{other.text}{attrs}"
                if self.is_new(f"{other_stem}/{step.label}") and (
                    group := self.group(other, other_stem, step, rank, row_at, attrs_at)
                ):
                    yield group

    def group(
        self, sizes: Sizes, stem: str, step: _Step, rank: int, row_at: Position, attrs_at: Position
    ) -> CaseGroup | None:
        """`rank` counts the shapes that the variant made from one row: a cross of `all` takes only the first."""
        grid, sieve, variant, runners = self.grid, self.sieve, step.variant, step.runners
        if variant.layout and not applicability.fits_shapes(variant, sizes):
            return None
        if sieve.ids and sizes.text not in sieve.segments:
            return None
        if step.crossed:
            runners = [
                runner
                for runner in runners
                if (better := runner.variants[variant]) is None
                or not (rank or any(applicability.fits_shapes(other, sizes) for other in better))
            ]
        every = grid.cases(sizes, stem, step.label, runners, variant.shape is not None)
        if not (cases := sieve.kept(every) if sieve.ids or sieve.text else every):
            return None
        workload = grid.workload(sizes, stem, variant, step.label)
        if sieve.selection.shard and not sieve.in_shard(workload.key, *sieve.selection.shard):
            return None
        probed = sieve.ids or (row_at in self.probed and variant == BASE and not any(attrs_at))
        if probed and variant.shape != "huge":
            return CaseGroup(workload, tuple(cases), grid.neighbours(sizes, every, row_at, attrs_at))
        return CaseGroup(workload, tuple(cases))

    def huge(self, step: _Step) -> Iterator[CaseGroup]:
        for attrs_at, attrs, _ in self.attrs():
            rows = (self.grid.sizes(self.frame, at, attrs) for at in self.spec.shapes.positions())
            largest = heapq.nlargest(_HUGE_TRIES, rows, key=Sizes.largest_input)
            for sizes in (grown for row in largest for grown in Editor(row).derived_shape("huge")):
                stem = stem_of(sizes)
                cases = self.grid.cases(sizes, stem, step.label, step.runners, True)
                if cases and applicability.fits_shapes(step.variant, sizes):
                    if self.is_new(f"{stem}/{step.label}") and (
                        group := self.group(sizes, stem, step, 0, (), attrs_at)
                    ):
                        yield group
                    break


def _groups(grid: Grid, sieve: CaseFilter) -> Iterator[CaseGroup]:
    for frame in grid.frames.values():
        if sieve.takes_typing(frame.typing):
            yield from _Walk(grid, frame, sieve)
    grid.constant.clear()


def _grids(specs: Sequence[Spec], sieve: CaseFilter, device: str) -> list[Grid]:
    grids, total, problems = [], 0, Problems()
    for spec in filter(sieve.takes_spec, specs):
        with problems.caught():
            grids.append(Grid(spec, device, sieve.added))
            total += grids[-1].size
        if total > MAX_CASES:
            problems.extend(too_many(spec).problems)
            break
    problems.check()
    return grids


def groups(specs: Sequence[Spec], selection: Selection, device: str) -> Iterator[CaseGroup]:
    """Raises SpecError at the first mistake; `count` finds them all beforehand."""
    sieve = CaseFilter(selection)
    for grid in _grids(specs, sieve, device):
        yield from _groups(grid, sieve)


def checked_groups(specs: Sequence[Spec], selection: Selection, device: str) -> Iterator[CaseGroup]:
    """The same groups, and after the last a SpecError with every mistake that they showed."""
    sieve, problems = CaseFilter(selection), Problems()
    grids = _grids(specs, sieve, device)
    owners: dict[str, list[Grid]] = defaultdict(list)
    for grid in grids:
        for runner in grid.runners:
            owners[runner.prefix].append(grid)
    rivals = {id(grid) for owned in owners.values() if len(owned) > 1 for grid in owned}
    first: dict[int, Grid] = {}  # by the hash of an id, for the few specs that share an op and a kernel's name
    missing = set(sieve.ids)
    for grid in grids:
        with problems.caught():
            for group in _groups(grid, sieve):
                for case in group.cases if missing or id(grid) in rivals else ():
                    missing.discard(case.id)
                    if id(grid) in rivals and (other := first.setdefault(hash(case.id), grid)) is not grid:
                        advice = "give the op, a suite or the kernel another name"
                        raise mistake(
                            grid.spec.place, f"the spec at {other.spec.place} has the case {case.id} too; {advice}"
                        )
                yield group
    problems.check()
    for wanted in sorted(missing):
        problems.add(Place("--case"), f"no selected case has the id {wanted!r}; `opspec list --cases` shows them")
    problems.check()


def count(specs: Sequence[Spec], selection: Selection, device: str) -> int:
    """The number of cases. This is also the check that `groups` will meet no mistake."""
    return sum(len(group.cases) for group in checked_groups(specs, selection, device))
