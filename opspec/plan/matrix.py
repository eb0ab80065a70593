"""Specs to groups: every workload that the selection asks for, made as it is needed."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice, product
from typing import NamedTuple

from opspec.plan import applicability, ids
from opspec.plan.batches import smaller_batches
from opspec.plan.case import CaseGroup
from opspec.plan.filter import CaseFilter
from opspec.plan.fuzzed_shapes import numbers_in, with_numbers
from opspec.plan.grid import MAX_CASES, Grid, PlannedKernel, segment, stem_of, too_many
from opspec.plan.invented_sizes import FOR_ALL_ATTRS, Target, shape_for, targets
from opspec.plan.selection import Selection
from opspec.plan.shape_editor import ShapeEditor
from opspec.plan.shape_variants import derived_shapes, tails
from opspec.plan.sizes import Frame, Sizes
from opspec.plan.written_sizes import StartingRows, WrittenSizes
from opspec.spec.axes import Position, Row
from opspec.spec.errors import Place, Problems, mistake
from opspec.spec.spec import Spec
from opspec.spec.variants import BASE, INVENTED, Variant

_ROWS_WITH_NEIGHBOURS = 3
_HUGE_TRIES = 8  # rows, largest first, for one that `where` still allows once it has grown
_KEPT_ATTRS = 10_000  # more combinations than this are made again for each shape, not held


class _Step(NamedTuple):
    """A variant, and the kernels that get it."""

    variant: Variant
    label: str
    kernels: list[PlannedKernel]
    crossed: list[PlannedKernel]  # those that get it only as a cross of `all`
    stands_in: bool = False  # the shape takes the place of a `tail` that `where` forbids


def _for_whole_spec(variant: Variant) -> bool:
    return variant.shape in ("huge", *INVENTED) or variant.values == "every"


def _suits(variant: Variant, frame: Frame) -> bool:
    if variant.values == "every" and (len(frame.inputs) != 1 or not frame.spec.op.golden):
        return False
    # What a kernel must reject may be right for it to take at another size.
    return not (frame.spec.op.raises and (variant.shape in INVENTED or variant.values == "every"))


class Walk:
    """The groups of one spec at one row of `dtypes`."""

    def __init__(self, grid: Grid, frame: Frame, case_filter: CaseFilter) -> None:
        self.grid, self.frame, self.case_filter, self.spec = grid, frame, case_filter, grid.spec
        self.kernels = grid.kernels_at(frame)
        self.steps = [
            _Step(
                variant,
                variant.label,
                having := [kernel for kernel in self.kernels if variant in kernel.variants],
                [kernel for kernel in having if kernel.variants[variant] is not None],
            )
            for variant in dict.fromkeys(variant for kernel in self.kernels for variant in kernel.variants)
            if case_filter.takes_variant(variant)
            and applicability.fits_dtypes(variant, frame)
            and _suits(variant, frame)
        ]
        self.seen: set[int] = set()  # two rows or variants may give one workload; hashes take less room than keys
        first = frame is next(iter(grid.frames.values()))
        self.first_rows = set(islice(self.spec.shapes.positions(), _ROWS_WITH_NEIGHBOURS if first else 0))

    def attrs(self) -> Iterator[tuple[Position, Row, str]]:
        for position in self.case_filter.positions(self.spec.attrs, self.spec.row_attrs):
            row = self.spec.attrs.row(position)
            yield position, row, segment(row)

    def __iter__(self) -> Iterator[CaseGroup]:
        spec, frame = self.spec, self.frame
        steps = [step for step in self.steps if not _for_whole_spec(step.variant)]
        kept = list(self.attrs()) if spec.attrs.size <= _KEPT_ATTRS else None
        for row_at in self.case_filter.positions(spec.shapes) if steps else ():
            for attrs_at, attrs, text in self.attrs() if kept is None else kept:
                sizes = self.grid.sizes(frame, row_at, attrs)
                yield from self.groups(sizes, segment(sizes.attrs) if spec.row_attrs else text, steps, row_at, attrs_at)
        for step in self.steps:
            if step.variant.shape == "huge":
                yield from self.huge(step)
            elif step.variant.shape == "fuzz":
                yield from self.fuzzed(step)
            elif _for_whole_spec(step.variant):
                yield from self.invented(step)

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
                if is_new:
                    yield from self.group(sizes, stem, step, 0, row_at, attrs_at)
                continue
            editor = editor or ShapeEditor(sizes)
            if variant.shape == "tail":
                others = tails(editor, self.grid.rules(step.label, step.kernels), self.grid.numbers)
            else:
                others = ((other, False) for other in derived_shapes(editor, variant.shape))
            for rank, (other, stands_in) in enumerate(others):
                if rank and len(step.crossed) == len(step.kernels):
                    break
                other_stem = f"{dtype}/{other.text}{attrs}"
                if self.is_new(f"{other_stem}/{step.label}"):
                    own = step._replace(stands_in=True) if stands_in else step
                    yield from self.group(other, other_stem, own, rank, row_at, attrs_at)

    def group(
        self, sizes: Sizes, stem: str, step: _Step, rank: int, row_at: Position, attrs_at: Position
    ) -> list[CaseGroup]:
        """One, or none. `rank` counts the shapes made from one row: a cross of `all` takes only the first."""
        grid, case_filter, variant, kernels = self.grid, self.case_filter, step.variant, step.kernels
        if variant.layout and not applicability.fits_shapes(variant, sizes):
            return []
        if case_filter.ids and sizes.text not in case_filter.segments:
            return []
        if step.crossed:
            fits = partial(applicability.fits_shapes, sizes=sizes)
            preferred = ((kernel, kernel.variants[variant]) for kernel in kernels)
            kernels = [kernel for kernel, better in preferred if better is None or not (rank or any(map(fits, better)))]
        every = grid.cases(sizes, stem, step.label, kernels, variant.resizes)
        if step.stands_in:  # as far from the written sizes as one of `sizes`, so it is treated alike
            unasked = {kernel.name for kernel in kernels if "sizes" in kernel.unasked}
            every = [case._replace(unasked=case.kernel in unasked) for case in every if not case.xfail]
        if not (cases := case_filter.kept(every) if case_filter.ids or case_filter.text else every):
            return []
        workload = grid.workload(sizes, stem, variant, step.label)
        if (shard := case_filter.selection.shard) and not case_filter.in_shard(workload.key, *shard):
            return []
        if variant.prop == "batch_invariant":
            return [CaseGroup(workload, tuple(cases), job_input=smaller_batches(grid, sizes, variant, cases))]
        state_checked = case_filter.ids or (row_at in self.first_rows and variant == BASE and not any(attrs_at))
        if state_checked and not _for_whole_spec(variant):
            return [CaseGroup(workload, tuple(cases), grid.neighbours(sizes, every, row_at, attrs_at))]
        return [CaseGroup(workload, tuple(cases))]

    def huge(self, step: _Step) -> Iterator[CaseGroup]:
        for attrs_at, attrs, _ in self.attrs():
            rows = (self.grid.sizes(self.frame, at, attrs) for at in self.spec.shapes.positions())
            largest = heapq.nlargest(_HUGE_TRIES, rows, key=Sizes.largest_input)
            for sizes in (grown for row in largest for grown in derived_shapes(ShapeEditor(row), "huge")):
                stem = stem_of(sizes)
                cases = self.grid.cases(sizes, stem, step.label, step.kernels, True)
                if cases and applicability.fits_shapes(step.variant, sizes):
                    if self.is_new(f"{stem}/{step.label}"):
                        yield from self.group(sizes, stem, step, 0, (), attrs_at)
                    break

    @cached_property
    def written(self) -> WrittenSizes:
        return WrittenSizes(self.grid, self.frame)

    def invented(self, step: _Step) -> Iterator[CaseGroup]:
        work: Iterable[tuple[Position, list[tuple[Target, list[PlannedKernel]]]]]
        if step.variant.shape != "sizes":
            work = ((attrs_at, []) for attrs_at, _, _ in self.attrs())
        elif self.case_filter.selection.deep or self.case_filter.ids:
            every_target = [(target, step.kernels) for target in targets(self.written, deep=True)]
            work = ((attrs_at, every_target) for attrs_at, _, _ in self.attrs())
        else:
            work = self.in_turn(step.kernels).items()
        make = FOR_ALL_ATTRS.get(step.variant.shape or "every")
        for attrs_at, wanted in work:
            for allows in self.grid.rules(step.label, step.kernels):
                rows = StartingRows(self.written, self.spec.attrs.row(attrs_at), allows)
                found = ((shape_for(target, rows), kernels) for target, kernels in wanted)
                for sizes, kernels in ((each, step.kernels) for each in make(rows)) if make else found:
                    if sizes is not None:
                        stem = stem_of(sizes)
                        kernels = [each for each in kernels if self.is_new(f"{each.prefix}{stem}/{step.label}")]
                        yield from self.group(sizes, stem, step._replace(kernels=kernels), 0, (), attrs_at)

    def in_turn(self, kernels: list[PlannedKernel]) -> dict[Position, list[tuple[Target, list[PlannedKernel]]]]:
        """Each target of `sizes` goes to one of a kernel's dtypes and one row of `attrs`, to keep `all` cheap."""
        found, dtype = defaultdict(list), self.frame.typing.text
        for target in targets(self.written, deep=False):
            text = target.text
            if due := [each for each in kernels if sorted(each.dtypes)[ids.turn(text, len(each.dtypes))] == dtype]:
                found[self.written.attrs_in_turn(text)].append((target, due))
        return found

    def drawn(self, sizes: Sizes, variant: Variant, kernels: list[PlannedKernel]) -> CaseGroup | None:
        """The group of a case that the fuzzer drew, if the spec has it and it is selected."""
        step = _Step(variant, variant.label, kernels, [])
        return next(iter(self.group(sizes, stem_of(sizes), step, 0, (), ())), None)

    def fuzzed(self, step: _Step) -> Iterator[CaseGroup]:
        """The fuzzer's cases that are asked for by id."""
        place = 3 + (self.spec.op.suite is not None)
        wanted = (each.split("/") for each in self.case_filter.ids if each.startswith(f"{self.grid.prefix}/"))
        for text in sorted({parts[place] for parts in wanted if parts[place:] and parts[-1] == step.label}):
            for (attrs_at, attrs, _), row_at in product(self.attrs(), self.spec.shapes.positions()):
                sizes = with_numbers(ShapeEditor(self.grid.sizes(self.frame, row_at, attrs)), numbers_in(text))
                if sizes is not None and self.is_new(f"{stem_of(sizes)}/{step.label}"):
                    yield from self.group(sizes, stem_of(sizes), step, 0, (), attrs_at)


def _groups(grid: Grid, case_filter: CaseFilter) -> Iterator[CaseGroup]:
    for frame in grid.frames.values():
        if case_filter.takes_typing(frame.typing):
            yield from Walk(grid, frame, case_filter)
    grid.constant.clear()


def _grids(specs: Sequence[Spec], case_filter: CaseFilter, device: str) -> list[Grid]:
    grids, total, problems = [], 0, Problems()
    for spec in filter(case_filter.takes_spec, specs):
        with problems.caught():
            grids.append(Grid(spec, device, case_filter.added, case_filter.asked))
            total += grids[-1].size
        if total > MAX_CASES:
            problems.extend(too_many(spec).problems)
            break
    problems.check()
    return grids


def groups(specs: Sequence[Spec], selection: Selection, device: str) -> Iterator[CaseGroup]:
    """Raises SpecError at the first mistake; `count` finds them all beforehand."""
    case_filter = CaseFilter(selection)
    for grid in _grids(specs, case_filter, device):
        yield from _groups(grid, case_filter)


def checked_groups(specs: Sequence[Spec], selection: Selection, device: str) -> Iterator[CaseGroup]:
    """The same groups, and after the last a SpecError with every mistake that they showed."""
    case_filter, problems = CaseFilter(selection), Problems()
    grids = _grids(specs, case_filter, device)
    owners: dict[str, list[Grid]] = defaultdict(list)
    for grid in grids:
        for kernel in grid.kernels:
            owners[kernel.prefix].append(grid)
    may_clash = {id(grid) for owned in owners.values() if len(owned) > 1 for grid in owned}
    first: dict[int, Grid] = {}  # by the hash of an id, for the few specs that share an op and a kernel's name
    missing = set(case_filter.ids)
    for grid in grids:
        with problems.caught():
            for group in _groups(grid, case_filter):
                for case in group.cases if missing or id(grid) in may_clash else ():
                    missing.discard(case.id)
                    if id(grid) in may_clash and (other := first.setdefault(hash(case.id), grid)) is not grid:
                        clash = f"the spec at {other.spec.place} has the case {case.id} too"
                        raise mistake(grid.spec.place, f"{clash}; give the op, a suite or the kernel another name")
                yield group
    problems.check()
    for wanted in sorted(missing):
        problems.add(Place("--case"), f"no selected case has the id {wanted!r}; `opspec list --cases` shows them")
    problems.check()


def count(specs: Sequence[Spec], selection: Selection, device: str) -> int:
    """The number of cases. This is also the check that `groups` will meet no mistake."""
    return sum(len(group.cases) for group in checked_groups(specs, selection, device))
