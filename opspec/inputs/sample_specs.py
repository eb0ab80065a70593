"""The samples that one case is run on."""

from __future__ import annotations

import math
from typing import NamedTuple

from opspec.dtypes import ITEMSIZE, is_inexact
from opspec.inputs.value_styles import ORDINARY, PACKED, STYLES, SUBNORMAL, Style
from opspec.plan.case import Workload
from opspec.spec.structures import Indices
from opspec.variants.layouts import LAYOUTS

LARGE = 2**22  # elements; from here on a case gets one sample, made on the device
SINGLED_OUT = 3  # inputs that get a sample to themselves


class SampleSpec(NamedTuple):
    number: int  # enters the seed
    style: Style = ORDINARY
    styled: str | None = None  # the one input that gets the style; None for all
    laid_out: tuple[str, ...] | None = None  # the inputs that get the workload's layout; None for all
    turn: int = 0
    upstream: str | None = None  # the layout of the upstream gradient

    def label(self, workload: Workload) -> str:
        """Completes "with ...", or is empty for ordinary data."""
        floats = any(map(is_inexact, workload.dtypes.values()))
        spoilt = [spec.name for spec in workload.op.special_inputs if spec.garbage or spec.paged]
        said = [
            self.style.label + (f" in {self.styled} alone" if self.styled else "") if floats or self.style.skew else "",
            f"only {', '.join(self.laid_out)} {workload.layout}" if self.laid_out else "",
            f"an upstream gradient that is {self.upstream}" if self.upstream else "",
            f"garbage in the unused parts of {', '.join(spoilt)}" if spoilt else "",
        ]
        return " and ".join(filter(None, said))


FIRST = SampleSpec(0)
AGAIN = SampleSpec(-1)
ALL_BITS = SampleSpec(1, PACKED)  # used only if the golden takes an integer's bits apart


def is_large(workload: Workload) -> bool:
    return any(math.prod(shape) >= LARGE for shape in workload.shapes.values())


def _may_be_packed(workload: Workload) -> bool:
    """Ordinary integers are small, so the upper fields of a word that packs quantised values would all be alike."""
    dtypes = workload.dtypes
    free = (spec.name for spec in workload.op.inputs if spec.varies and not (spec.domain or spec.values))
    return (
        any(map(is_inexact, dtypes.values())) and any("int" in dtypes[name] for name in free) and not is_large(workload)
    )


def sample_specs(workload: Workload) -> list[SampleSpec]:
    """Values, layouts and upstream gradients advance together, so their counts don't multiply."""
    if not (workload.values or workload.layout or workload.grad):
        return [FIRST, ALL_BITS] if _may_be_packed(workload) else [FIRST]
    varying = [spec.name for spec in workload.op.inputs if spec.varies]
    floats = [name for name in varying if is_inexact(workload.dtypes[name])]
    styles = STYLES[workload.values][: None if floats else 1] if workload.values else (ORDINARY,)
    if workload.values == "skewed":
        structures = [spec.structure for spec in workload.op.special_inputs if spec.vary]
        padded = any(isinstance(each, Indices) and each.pad is not None for each in structures)
        styles = tuple(style for style in STYLES["skewed"] if padded or style.skew != "padding")
    valued: list[tuple[Style, str | None]] = [(style, None) for style in styles]
    if len(floats) > 1:
        valued += [(style, name) for style in styles if style.per_input for name in floats[:SINGLED_OUT]]
    if workload.values == "tiny":  # its other values are all zero in most float8 formats
        valued += [(SUBNORMAL, name) for name in floats[:SINGLED_OUT] if ITEMSIZE[workload.dtypes[name]] == 1]
    names = [spec.name for spec in workload.op.inputs]
    laid: list[tuple[str, ...] | None] = [None]
    if workload.layout and len(names) > 1:
        laid += [(names[0],), tuple(names[1:])]
    elif workload.layout and LAYOUTS[workload.layout].twice and floats:
        laid.append(None)
    upstream = (None, "strided", "transposed", "expanded") if workload.grad else (None,)
    count = 1 if is_large(workload) else max(len(valued), len(laid), len(upstream))
    if workload.values and (
        workload.layout or workload.derived_shape
    ):  # a cross; each of its parts gets all samples on its own
        count = min(count, len(styles))
    return [
        SampleSpec(i, *valued[i % len(valued)], laid[i % len(laid)], i, upstream[i % len(upstream)])
        for i in range(count)
    ]
