"""How far rounding can move each element of an inexact op. docs/tolerance.md has the formula and its reasons."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from opspec.expr.runtime import torch_dtype
from opspec.oracle.modes import jitter
from opspec.oracle.reference import Outputs, Reference
from opspec.oracle.traits import FanIn
from opspec.spec.model import Tolerance
from opspec.tensors import computable, parts, ulp

FEW_TRIES, MANY_TRIES, JITTERS = 2, 16, 8
SHIFTS = (0.0, 2.0**-19, 2.0**-16, 2.0**-13, 2.0**-10, 2.0**-8, 2.0**-6)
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


def flat(t: Tensor) -> Tensor:
    """In one row, and wide enough to take differences in."""
    t = computable(t.reshape(-1))
    return t.float() if t.is_floating_point() and t.element_size() < 4 else t


def last_places(wanted: Tensor, dtype: torch.dtype) -> Tensor:
    """What any inexact op is granted. A place of float8 is too coarse to grant two."""
    return ulp(wanted.abs(), dtype) * (2 if dtype.itemsize > 1 else 1)


class Experiments:
    """Runs of the golden near one data set. Each is made once, whatever the number of outputs and kernels."""

    def __init__(self, reference: Reference, rounding: Callable[[], frozenset[Any]]) -> None:
        self.reference, self.rounding = reference, rounding
        self._kept: dict[object, Any] = {}

    @cached_property
    def best(self) -> Outputs:
        return {name: flat(t) for name, t in self.reference.best.items()}

    def once(self, key: object, make: Callable[[], Any]) -> Any:
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def generator(self, seed: int) -> torch.Generator:
        return torch.Generator(next(iter(self.best.values())).device).manual_seed(seed)

    def _stepped(self, seed: int, step: float, by_value: bool = False) -> Callable[[Tensor], Tensor]:
        """Moves each value by between a half and one and a half relative steps, up or down."""
        generator = self.generator(seed)

        def change(t: Tensor) -> Tensor:
            if by_value:  # equal values move alike, as they round alike
                draw = (torch.frexp(t).mantissa * (7919.3 + seed)).frac_().nan_to_num_(0.0, 0.0, 0.0).abs_() * 2 - 1
            else:
                draw = torch.empty(t.shape, dtype=t.dtype, device=t.device).uniform_(-1, 1, generator=generator)
            return draw.add_(draw.sign(), alpha=0.5).mul_(step).add_(1).mul_(t)

        return change

    def _near(self, seed: int, step: float, by_value: bool = False) -> Outputs | None:
        outputs = self.reference.with_floats(self._stepped(seed, step, by_value))
        if outputs is None:  # a value on the edge of the golden's domain can only move in
            change = self._stepped(seed, step, by_value)
            outputs = self.reference.with_floats(lambda t: torch.minimum(change(t).abs(), t.abs()).copysign_(t))
        return outputs

    def _move(self, outputs: Outputs | None, name: str) -> Tensor:
        return (flat((outputs or self.best)[name]) - self.best[name]).abs()

    def _most(self, moves: Iterable[Tensor]) -> Tensor:
        most: Tensor | None = None
        for move in moves:
            move = move.nan_to_num_(0.0, 0.0)
            most = move if most is None else torch.maximum(most, move)
        assert most is not None
        return most

    def sensitivity(self, name: str, step: float, reduces: bool, tries: int) -> Tensor:
        """S: the RMS move of the output for a relative move of the inputs."""
        total = torch.zeros_like(self.best[name].abs())
        for seed in range(tries):
            up, down = (self._move(self._near(seed, sign * step), name) for sign in (1, -1))
            # A jump lies on one side only. It buys an elementwise op no slack, but a sum can really cross it.
            move = torch.maximum(up.nan_to_num_(0.0, 0.0), down.nan_to_num_(0.0, 0.0)) if reduces else up.fmin(down)
            total = total.hypot(move.nan_to_num_(0.0, 0.0))
        return total / (step * math.sqrt(tries))

    def reach(self, name: str, step: float) -> Tensor:
        """R: the furthest move for real steps of this size, where S would only extrapolate."""
        steps = ((seed, sign * step, seed % 2 == 0) for seed in range(4) for sign in (1, -1))
        return self._most(self._move(self._near(*choice), name) for choice in steps)

    def golden_error(self, name: str, dtype: torch.dtype) -> Tensor:
        """B: the golden's own worst error in `dtype`, here and nearby."""

        def errors() -> Iterator[Tensor]:
            yield torch.zeros_like(self.best[name].abs())
            for seed, shift in enumerate(SHIFTS):
                step = self._stepped(seed, shift)
                values = self.reference.changed(lambda t, step=step: step(t).to(dtype).to(t.dtype))  # type: ignore[misc]
                narrow, wide = (self.reference.attempt(values, precision) for precision in (dtype, torch.float64))
                if narrow and wide:
                    yield (flat(narrow[name]) - flat(wide[name])).abs()

        return self._most(errors())

    def jittered(self, size: float, kept: int) -> Iterator[Outputs]:
        """The golden with its intermediate results moved as rounding would move them."""
        if self.reference.precision:
            for seed in range(JITTERS):
                visit = jitter(self.rounding(), size, kept, self.generator(seed))
                yield self.reference.attempt(self.reference.values, torch.float64, visit) or self.best

    def jitter_move(self, name: str, size: float, kept: int) -> Tensor:
        """J"""
        runs = (self._move(outputs, name) for outputs in self.jittered(size, kept))
        return self._most([torch.zeros_like(self.best[name].abs()), *runs])

    def at(self, dtype: torch.dtype) -> Outputs | None:
        """The golden with all floats in `dtype`."""
        run = self.reference
        outputs: Outputs | None = self.once(dtype, lambda: run.attempt(run.values, dtype) if run.precision else None)
        return outputs


def allowed_errors(
    lab: Experiments, name: str, precision: Precision, fan: FanIn, order_matters: bool
) -> Iterator[Tensor]:
    """Bounds for one output, each dearer and surer than the last. An element within any of them is right."""
    size, eps, promoted = lab.best[name].abs().nan_to_num_(0.0, 0.0), precision.eps, lab.reference.precision
    walk = 4 * math.sqrt(fan.terms)
    summing = eps * (walk + min(fan.terms, 8192) / 4 if precision.inner.itemsize > 2 else walk / 2)
    step = max(min(eps * (4 + walk), 2.0**-7), 2.0**-40, 0 if promoted else 4 * precision.stored)
    info = torch.finfo(precision.inner)
    floor = (1024 if precision.inner != torch.float16 else 1) * info.tiny * (1 if precision.flushes else info.eps)
    if order_matters:  # an underflow may be multiplied by any input
        floor *= min(max(lab.reference.magnitudes[1], 1), math.sqrt(info.max))

    def linear(tries: int) -> Tensor:
        sensitivity = lab.sensitivity(name, step, fan.reduces, tries)
        bound = 4 * precision.stored * sensitivity + summing * (sensitivity + size)
        if precision.stored > eps and precision.stored > torch.finfo(precision.output).eps:
            bound += 2 * precision.stored * size  # the last places of a narrower type inside
        if fan.reduces and (live := size > 0).any():
            # Where a result saturates, S vanishes, but the rounding of what it shares with its neighbours does not.
            bound += 2 * eps * (sensitivity[live].median() + (sensitivity / size)[live].median() * size)
        return bound + last_places(size, precision.output) + floor

    def with_rounding_inside() -> Tensor:
        bound = linear(MANY_TRIES)
        if promoted:
            narrow = precision.inner if precision.inner != torch.float64 else torch.float32
            scale = eps / torch.finfo(narrow).eps
            bound += 8 * scale * lab.golden_error(name, narrow)
            if outputs := lab.at(narrow):  # the float64 golden cancels too, and a better kernel does not
                bound += (flat(outputs[name]) == 0) * (2.0**-48 if precision.flushes else 0.0)
            # A backward pass reads results that the forward pass has stored.
            stores = name.endswith(".grad") or precision.inner.itemsize < 4
            kept = 0 if stores or precision.inner == torch.float64 else 24
            bound += 2 * lab.jitter_move(name, 2 * (precision.stored if stores else eps), kept)
        if fan.reduces and precision.stored > eps:
            bound += lab.reach(name, precision.stored)
        return bound

    yield lab.once((name, precision, "first"), lambda: linear(FEW_TRIES))
    yield lab.once((name, precision, "last"), with_rounding_inside)
