"""The smaller batches with which `batch_invariant` compares a case."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from opspec.plan.case import Case, Workload
from opspec.plan.grid import Grid, stem_of
from opspec.plan.shape_editor import FreeSize, ShapeEditor
from opspec.plan.sizes import Sizes
from opspec.spec.errors import SpecError
from opspec.spec.variants import Variant

_TRIES = 64  # sizes, to find one that `where` and `skip` allow


def _batch(editor: ShapeEditor) -> FreeSize | None:
    """The free size that sets the first axis of the first input that has an axis."""
    shapes = editor.sizes.shapes
    if first := next((name for name in editor.frame.spec.op.passed if shapes.get(name)), None):
        for free in editor.free_sizes:
            doubled = editor.measured(free.put(editor.row, 2 * free.size))
            if doubled is not None and doubled.shapes[first][:1] != shapes[first][:1]:
                return free
    return None


def smaller_batches(grid: Grid, sizes: Sizes, variant: Variant, cases: Iterable[Case]) -> dict[str, list[Workload]]:
    """By case id: the smallest batch that the spec allows, one of about half, and the largest short of the whole."""
    editor, label = ShapeEditor(sizes), variant.label
    if (batch := _batch(editor)) is None:
        return {}

    def allowed(case: Case, counts: range) -> Iterator[tuple[int, Workload]]:
        kernels = [kernel for kernel in grid.kernels if kernel.name == case.kernel]
        for count in counts[:_TRIES]:
            with suppress(SpecError):
                if (other := editor.measured(batch.put(editor.row, count))) is not None:
                    there = grid.cases(other, stem_of(other), label, kernels, True)
                    if (case.config, None, case.xfail) in ((each.config, each.skip, each.xfail) for each in there):
                        yield count, grid.workload(other, stem_of(other), variant, label)._replace(derived_shape=True)
                        return

    searches = range(1, batch.size), range(batch.size // 2, 0, -1), range(batch.size - 1, 0, -1)
    return {case.id: [*dict(each for counts in searches for each in allowed(case, counts)).values()] for case in cases}
