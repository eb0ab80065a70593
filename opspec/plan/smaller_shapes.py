"""The same cases at smaller shapes, for `--shrink`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

from opspec.plan import applicability
from opspec.plan.case import CaseGroup, Workload
from opspec.plan.grid import Grid, segment, stem_of
from opspec.plan.ragged import Ragged
from opspec.plan.shape_editor import ShapeEditor
from opspec.plan.sizes import Frame, Sizes
from opspec.spec.axes import Row
from opspec.spec.errors import SpecError
from opspec.spec.schema.rows import COMMON, names_in_shape
from opspec.spec.spec import Spec
from opspec.spec.variants import named

_CUTS: tuple[Callable[[int], int], ...] = (
    lambda size: 1,
    lambda size: 2,
    lambda size: 3,
    lambda size: 4,
    lambda size: 8,
    lambda size: 1 << (size - 1).bit_length() - 1,  # the power of two below, which `where` often asks for
    lambda size: (1 << (size - 1).bit_length() - 1) + 1,
    lambda size: size // 16,
    lambda size: size // 4,
    lambda size: size // 2,
    lambda size: size // 2 + 1,  # keeps a tail, where the half is a whole number of blocks
    lambda size: size * 3 // 4,
    lambda size: size * 7 // 8,
    lambda size: size - 1,
)


def _cut(cut: Callable[[int], int], size: int) -> int:
    return min(max(cut(size), 1), size)


def _rows_like(frame: Frame, workload: Workload) -> Iterator[Row]:
    """Rows that may give the workload. The spec's own come first, since they know which sizes follow from others."""
    for row in frame.spec.shapes:
        uses = {key: names_in_shape(value if isinstance(value, tuple) else (value,)) for key, value in row.items()}
        computed = {key: row[key] for key in row if key != COMMON and not uses[key].isdisjoint([*row, *frame.inputs])}
        shaped = [name for name in frame.inputs if name in row or (COMMON in row and name in frame.free)]
        yield {**workload.symbols, **{name: workload.shapes[name] for name in shaped}, **computed}
    yield {**workload.symbols, **{name: workload.shapes[name] for name in frame.free}}


def _origin(grid: Grid, workload: Workload) -> Sizes | None:
    for frame in grid.frames.values():
        if (frame.typing.dtype, frame.typing.dtypes) == (workload.dtype, workload.dtypes):
            for row in _rows_like(frame, workload):
                try:
                    sizes = Sizes(frame, row, workload.attrs)
                except SpecError:
                    continue
                if (sizes.shapes, sizes.symbols) == (workload.shapes, workload.symbols):
                    return sizes
    return None


def _elements(sizes: Sizes) -> int:
    """An axis of size 0 counts as 1, so that an empty tensor can shrink."""
    return sum(math.prod(size or 1 for size in sizes.shapes[name]) for name in sizes.frame.inputs)


def smaller(spec: Spec, group: CaseGroup, device: str) -> Iterator[CaseGroup]:
    """Smallest first. Ranks stay, and so does all that `where`, `skip` and the variant ask of a shape."""
    (variant,) = named(group.workload.variant)
    grid = Grid(spec, device, [variant])
    if (sizes := _origin(grid, group.workload)) is None:
        return
    editor = ShapeEditor(sizes)
    free_sizes = [free for free in editor.free_sizes if free.size > 1]
    ragged = Ragged(sizes, editor.row)
    rows = [
        editor.resized(chosen, partial(_cut, cut))
        for chosen in (free_sizes, *([free] for free in free_sizes))
        for cut in _CUTS
    ]

    def weight(sizes: Sizes) -> int:
        return _elements(sizes) + ragged.weight(sizes)

    found: dict[str, Sizes] = {}
    for other in map(editor.measured, [*rows, *ragged.smaller(_CUTS)]):
        if other is not None and weight(other) < weight(sizes) and applicability.fits_shapes(variant, other):
            found[stem_of(other)] = other
    wanted = {(case.kernel, segment(case.config)) for case in group.cases}
    kernels = [kernel for kernel in grid.kernels if any(kernel.name == name for name, _ in wanted)]
    for stem, other in sorted(found.items(), key=lambda item: weight(item[1])):
        cases = grid.cases(other, stem, variant.label, kernels, True)
        if kept := tuple(case for case in cases if not case.skip and (case.kernel, segment(case.config)) in wanted):
            yield CaseGroup(grid.workload(other, stem, variant, variant.label)._replace(derived_shape=True), kept)
