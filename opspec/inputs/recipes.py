"""The data sets that one case is run on."""

from __future__ import annotations

import math
from typing import NamedTuple

from opspec.dtypes import is_inexact
from opspec.plan.case import Cell
from opspec.variants.layouts import LAYOUTS
from opspec.variants.values import ORDINARY, VALUES, Style

LARGE = 2**22  # elements; from here on a case gets one data set, made on the device
SINGLED_OUT = 3  # inputs that get a data set to themselves


class Recipe(NamedTuple):
    number: int  # enters the seed
    style: Style = ORDINARY
    styled: str | None = None  # the one input that gets the style; None for all
    laid_out: tuple[str, ...] | None = None  # the inputs that get the cell's layout; None for all
    turn: int = 0
    upstream: str | None = None  # the layout of the upstream gradient

    def label(self, cell: Cell) -> str:
        """Completes "with ...", or is empty for ordinary data."""
        floats = any(map(is_inexact, cell.dtypes.values()))
        said = [
            self.style.label + (f" in {self.styled} alone" if self.styled else "") if floats else "",
            f"only {', '.join(self.laid_out)} {cell.layout}" if self.laid_out else "",
            f"an upstream gradient that is {self.upstream}" if self.upstream else "",
        ]
        return " and ".join(filter(None, said))


FIRST = Recipe(0)
AGAIN = Recipe(-1)


def is_large(cell: Cell) -> bool:
    return any(math.prod(shape) >= LARGE for shape in cell.shapes.values())


def recipes(cell: Cell) -> list[Recipe]:
    """Values, layouts and upstream gradients advance together, so their counts don't multiply."""
    if not (cell.values or cell.layout or cell.grad):
        return [FIRST]
    varying = [spec.name for spec in cell.op.inputs if spec.vary]
    floats = [name for name in varying if is_inexact(cell.dtypes[name])]
    styles = VALUES[cell.values].styles[: None if floats else 1] if cell.values else (ORDINARY,)
    valued: list[tuple[Style, str | None]] = [(style, None) for style in styles]
    if len(floats) > 1:
        valued += [(style, name) for style in styles if style.alone for name in floats[:SINGLED_OUT]]
    names = [spec.name for spec in cell.op.inputs]
    laid: list[tuple[str, ...] | None] = [None]
    if cell.layout and len(names) > 1:
        laid += [(names[0],), tuple(names[1:])]
    elif cell.layout and LAYOUTS[cell.layout].twice and floats:
        laid.append(None)
    upstream = (None, "strided", "transposed", "expanded") if cell.grad else (None,)
    count = 1 if is_large(cell) else max(len(valued), len(laid), len(upstream))
    if cell.values and (cell.layout or cell.invented):  # a cross; each of its parts gets all data sets on its own
        count = min(count, len(styles))
    return [
        Recipe(i, *valued[i % len(valued)], laid[i % len(laid)], i, upstream[i % len(upstream)]) for i in range(count)
    ]
