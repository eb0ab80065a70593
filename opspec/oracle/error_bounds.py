"""How far rounding can move each element of an inexact op. docs/tolerance.md has the formula and its reasons."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from opspec.expr.runtime import torch_dtype
from opspec.oracle.op_traits import FanIn
from opspec.oracle.perturbation import Perturbations, flat
from opspec.oracle.reference import Reference
from opspec.spec.op import Tolerance
from opspec.tensors import parts, ulp

ALL_TERMS = 3  # the first of the bounds that has every term
TFLOAT32_EPS = 2.0**-10


class Precision(NamedTuple):
    """What a correct kernel may be using."""

    output: torch.dtype
    stored: float  # the eps to which operands may be rounded on the way
    inner: torch.dtype  # of its arithmetic and its sums
    flushes: bool

    @classmethod
    def of(cls, reference: Reference, output: torch.dtype, tolerance: Tolerance) -> Precision:
        output = output.to_real() if output.is_complex else output
        dtypes = [parts(t).dtype for t in reference.floats] + [output] * output.is_floating_point
        inner = torch.float64 if set(dtypes) == {torch.float64} else torch.float32
        if tolerance.compute not in (None, "tfloat32"):
            inner = torch_dtype(tolerance.compute)
        # float8 is a format for storage: nothing is computed in it.
        stored = max(torch.finfo(dtype).eps for dtype in (inner, *dtypes) if dtype.itemsize > 1 or dtype == inner)
        if tolerance.compute == "tfloat32":
            stored = max(stored, TFLOAT32_EPS)
        return cls(output, stored, inner, tolerance.subnormals == "flush")

    @property
    def eps(self) -> float:
        return torch.finfo(self.inner).eps


def last_places(expected: Tensor, dtype: torch.dtype) -> Tensor:
    """What any inexact op is granted. float8 gets its one rounding, and room for a 16-bit step before that."""
    return ulp(expected.abs(), dtype) * (2 if dtype.itemsize > 1 else 9 / 16)


def _typical(values: Tensor) -> Tensor:
    return values[:: len(values) // 1024 | 1].nanmedian().nan_to_num(0.0, 0.0)


def allowed_errors(
    perturbations: Perturbations, name: str, precision: Precision, fan: FanIn, order_matters: Callable[[], bool]
) -> Iterator[Tensor]:
    """Bounds for one output, each dearer and surer than the last. An element within any of them is right."""
    size, eps, promoted = (
        perturbations.expected[name].abs().nan_to_num_(0.0, 0.0),
        precision.eps,
        perturbations.reference.precision,
    )
    walk = 4 * math.sqrt(fan.terms)
    summing = eps * (walk + min(fan.terms, 8192) / 4 if precision.inner.itemsize > 2 else walk / 2)
    step = max(min(eps * (4 + walk), 2.0**-7), 2.0**-40, 0 if promoted else 4 * precision.stored)
    info = torch.finfo(precision.inner)
    floor = (1024 if precision.inner != torch.float16 else 1) * info.tiny * (1 if precision.flushes else info.eps)
    # A narrower type inside has last places of its own.
    relative = summing + (2 * precision.stored if precision.stored > torch.finfo(precision.output).eps else 0)

    def linear(tries: int) -> Tensor:
        sensitivity = perturbations.sensitivity(name, step, fan.reduces, tries)
        bound = last_places(size, precision.output).to(size.dtype).add_(floor)
        bound.add_(sensitivity, alpha=4 * precision.stored + summing).add_(size, alpha=relative)
        if fan.reduces:
            # Where a result saturates, S vanishes, but the rounding of what it shares with its neighbours does not.
            bound += 2 * eps * (_typical(sensitivity) + _typical(sensitivity / size) * size)
        return bound

    def with_rounding_inside(tries: int) -> Tensor:
        bound = linear(2 * tries)
        if order_matters():  # an underflow may be multiplied by any input
            stored = torch.finfo(precision.output if len(perturbations.reference.floats) > 1 else precision.inner)
            underflow = max(floor, stored.tiny * stored.eps if stored.bits > 8 else 0)
            bound += underflow * min(perturbations.reference.magnitudes[1], math.sqrt(info.max))
        if promoted:
            narrow = precision.inner if precision.inner != torch.float64 else torch.float32
            bound += 8 * eps / torch.finfo(narrow).eps * perturbations.golden_error(name, narrow, tries)
            if precision.flushes and (outputs := perturbations.at(narrow)):
                bound += (flat(outputs[name]) == 0) * 2.0**-48  # float64 cancels too, and a better kernel does not
            # A backward pass reads results that the forward pass has stored.
            stores = name.endswith(".grad") or precision.inner.itemsize < 4
            kept = 0 if stores or precision.inner == torch.float64 else 24
            bound += 2 * perturbations.jitter_move(name, 2 * (precision.stored if stores else eps), kept, tries)
        if fan.reduces and precision.stored > eps:
            bound += perturbations.reach(name, precision.stored, tries)
        if precision.output.itemsize == 1:  # the golden may have rounded already, so a near tie costs a whole place
            near_tie = max(4 * precision.stored, 2.0**-8)
            bound += perturbations.reach(name, near_tie, tries) if promoted else last_places(size, precision.output)
        return bound

    for make, tries in ((linear, 1), (linear, 2), (linear, 4), (with_rounding_inside, 2), (with_rounding_inside, 8)):
        yield perturbations.once((name, precision, make.__name__, tries), partial(make, tries))
