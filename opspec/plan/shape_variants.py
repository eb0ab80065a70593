"""The variants that change shapes. Each turns a row into other rows."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from opspec.plan.nearest import Allows, Resizer, Wanted
from opspec.plan.shape_editor import FreeSize, ShapeEditor, broadcast
from opspec.plan.sizes import Sizes
from opspec.spec.axes import Row

HUGE = 2**31 + 2**20  # elements; enough past 2**31 that whole blocks lie beyond it
_FEW_SYMBOLS = 3


def _tail_steps(editor: ShapeEditor) -> Iterator[tuple[list[FreeSize], int]]:
    if axes := [free for free in editor.free_sizes if not free.symbol]:
        yield axes, 1
        yield axes, -1
    # Largest first: that is the size most likely to be cut into blocks.
    symbols = sorted((free for free in reversed(editor.free_sizes) if free.symbol), key=lambda free: -free.size)
    for rank, free in enumerate(symbols):
        yield [free], 1
        if len(symbols) <= _FEW_SYMBOLS or rank < 2:
            yield [free], -1


def _stepped(step: int, size: int) -> int:
    return size + step if step > 0 or size > 1 else size


def tails(editor: ShapeEditor, rules: Sequence[Allows], numbers: frozenset[int]) -> Iterator[tuple[Sizes, bool]]:
    """The shapes of `tail` that some rule allows. Then, marked True, a stand-in for each that a rule forbids.

    That is the next smaller shape: the next larger may be well past a limit that the spec never had to state.
    """
    forbidden: dict[tuple[int, tuple[str, ...]], None] = {}  # a rule's place, and the sizes that were stepped
    for free_sizes, step in _tail_steps(editor):
        sizes = editor.measured(editor.resized(free_sizes, partial(_stepped, step)))
        against = [place for place, allows in enumerate(rules) if sizes is None or not allows(sizes)]
        for place in against:
            forbidden[place, tuple(free.name for free in free_sizes)] = None
        if sizes is not None and len(against) < len(rules) and _differs(sizes, editor):
            yield sizes, False
    for place, names in forbidden:
        if rules[place](editor.sizes):
            resizer = Resizer(editor, rules[place], numbers)
            wanted = {name: Wanted(size - 1, 1, size - 1) for name in names if (size := resizer.written[name]) > 1}
            if (sizes := resizer.at(resizer.nearest(wanted))) is not None and _differs(sizes, editor):
                yield sizes, True


def _empty(editor: ShapeEditor) -> Iterator[Row]:
    return (free.put(editor.row, 0) for free in editor.free_sizes)


def _scalar(editor: ShapeEditor) -> Iterator[Row]:
    if editor.free_inputs:
        yield editor.with_shapes(dict.fromkeys(editor.free_inputs, ()))


def _broadcasts(editor: ShapeEditor) -> Iterator[Row]:
    names = editor.free_inputs
    full = broadcast([editor.sizes.shapes[name] for name in names])
    if len(names) < 2 or not full:
        return
    leading, inner, last = ((*full[:axis], 1, *full[axis + 1 :]) for axis in (0, len(full) // 2, len(full) - 1))
    whole = dict.fromkeys(names, full)
    for name in names:
        for shape in (leading, inner, last, full[1:], ()):
            if shape != full:
                yield editor.with_shapes({**whole, name: shape})
    if len(full) > 1:
        yield editor.with_shapes({**whole, names[0]: last, names[1]: leading})


def _huge(editor: ShapeEditor) -> Iterator[Row]:
    sizes = editor.sizes
    if not sizes.frame.inputs:
        return
    biggest = max(sizes.frame.inputs, key=lambda name: math.prod(sizes.shapes[name]))

    def grown(free: FreeSize, size: int) -> Sizes | None:
        return editor.measured(free.put(editor.row, size))

    def elements(free: FreeSize, size: int) -> int:
        other = grown(free, size)
        if other is None:  # as where an index no longer fits its dtype
            return HUGE if sizes.frame.special and size > free.size else sizes.largest_input()
        return other.largest_input()

    def leads(free: FreeSize) -> bool:
        if free.name.startswith("max("):  # a sequence's length comes last: a golden's time may grow with its square
            return False
        other = grown(free, 2**20 * max(free.size, 1) if sizes.frame.special else HUGE)
        return other is not None and other.shapes[biggest][:1] != sizes.shapes[biggest][:1]

    for free in sorted(editor.free_sizes, key=leads, reverse=True):
        size = bisect_left(range(2 * HUGE), HUGE, key=partial(elements, free))
        if size < 2 * HUGE and grown(free, size + 1) is not None:
            yield free.put(editor.row, size + 1)  # so that a whole row starts past 2**31
            return


# The others, which take no account of what the spec allows.
SHAPES: dict[str, Callable[[ShapeEditor], Iterator[Row]]] = {
    "empty": _empty,
    "scalar": _scalar,
    "ragged": lambda editor: editor.ragged.edges() if editor.ragged else iter(()),
    "broadcast": _broadcasts,
    "huge": _huge,
}


def _differs(sizes: Sizes, editor: ShapeEditor) -> bool:
    return sizes.text != editor.sizes.text if editor.ragged else sizes.shapes != editor.sizes.shapes


def derived_shapes(editor: ShapeEditor, variant: str) -> list[Sizes]:
    found = map(editor.measured, SHAPES[variant](editor))
    return [sizes for sizes in found if sizes is not None and _differs(sizes, editor)]
