"""The golden's answers for one sample."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch import Tensor

from opspec.containers import Values, leaves, mapped, mapped_floats
from opspec.oom import may_be_oom
from opspec.oracle.dispatch_modes import Float64, Intercept
from opspec.tensors import at_precision, by_parts, computable, inexact, parts, widened
from opspec.verdict import Stop

T = TypeVar("T")
Outputs = dict[str, Tensor]
# Runs the golden on values that it may overwrite. The dtype is that of their floats; None: the case's own.
Golden = Callable[[Values, torch.dtype | None], Outputs]
GIANT = 2**29  # elements; float64 copies of more than this fit no device beside the kernel's own tensors


def run_golden(
    golden: Golden, values: Values, precision: torch.dtype | None, intercept: Intercept | None = None
) -> Outputs:
    """The golden on its own dense copy of `values`, with their floats at `precision`."""

    def copy(t: Tensor) -> Tensor:
        if precision is None and t.layout == torch.strided and t.is_contiguous() and t.ndim < 4:
            return t.clone()  # the usual case, at half the cost
        dtype = at_precision(t.dtype, precision) if precision and inexact(t.dtype) else t.dtype
        if t.layout != torch.strided:
            return t.to(dtype, copy=True)
        return t.to(dtype, copy=True, memory_format=torch.contiguous_format)

    copies = mapped(copy, values)
    if precision != torch.float64:
        return golden(copies, precision)
    default = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        with Float64(intercept):
            return golden(copies, precision)
    finally:
        torch.set_default_dtype(default)


class Reference:
    def __init__(self, golden: Golden, values: Values, native: Outputs | None, promote: bool) -> None:
        """`native` is the golden's result at the case's own dtypes, if it has one there."""
        self.golden, self.values, self.native = golden, values, native or {}
        self.notes: tuple[str, ...] = ()
        self._kept: dict[object, Any] = {}
        self.precision: torch.dtype | None = None  # of `expected`
        self.expected = self.native
        tensors = [t for _, t in leaves(values)] + list(self.native.values())
        self.giant = native is not None and any(t.numel() > GIANT for t in tensors)
        if native is None:
            self.precision, self.expected = torch.float64, run_golden(golden, values, torch.float64)
        elif promote and any(inexact(t.dtype) for t in tensors):
            if self.giant:
                self.notes = ("too large for float64: judged against the golden at the case's own dtypes",)
            elif (expected := self.attempt(values, torch.float64)) is None:
                self.notes = ("the golden does not run in float64: judged against it at the case's own dtypes",)
            else:
                self.precision, self.expected = torch.float64, expected

    def attempt(
        self, values: Values, precision: torch.dtype | None, intercept: Intercept | None = None
    ) -> Outputs | None:
        """The golden on other values; None if it rejects them."""
        try:
            outputs = run_golden(self.golden, values, precision, intercept)
        except (Exception, Stop) as error:
            if may_be_oom(error):
                raise
            return None
        return outputs if _shapes(outputs) == _shapes(self.expected) else None

    def once(self, key: object, make: Callable[[], T]) -> T:
        """Each further run is made once, whatever the number of outputs and kernels."""
        if key not in self._kept:
            self._kept[key] = make()
        kept: T = self._kept[key]
        return kept

    def with_floats(self, key: object, change: Callable[[Tensor], Tensor]) -> Outputs:
        """The golden's flat outputs on changed inputs; those of `expected`, if it rejects them."""
        outputs = self.once(key, lambda: self.attempt(self.changed(change), self.precision))
        return {name: flat(t) for name, t in (outputs or self.expected).items()}

    def at(self, dtype: torch.dtype) -> Outputs:
        """The golden with all floats in `dtype`; nothing if it cannot run so."""
        if all(parts(t).dtype == dtype for t in self.floats) or not self.precision:
            return self.native
        return self.once(dtype, lambda: self.attempt(self.values, dtype)) or {}

    def changed(self, change: Callable[[Tensor], Tensor]) -> Values:
        """`change` sees real numbers, in float64 if the golden runs so, and leaves them as they are."""

        def apply(t: Tensor) -> Tensor:
            if t.layout != torch.strided:
                return t
            if self.precision:
                return by_parts(change, widened(t))
            return by_parts(
                change, t if parts(t).element_size() > 2 else t.to(at_precision(t.dtype, torch.float32))
            ).to(t.dtype)

        return mapped_floats(apply, self.values)

    @cached_property
    def floats(self) -> list[Tensor]:
        return [t for _, t in leaves(self.values) if inexact(t.dtype) and t.layout == torch.strided]

    @cached_property
    def magnitudes(self) -> tuple[float, float]:
        """The least and the greatest finite, non-zero size among the inputs."""
        sizes = (computable(parts(t)).abs().nan_to_num_(0.0, 0.0) for t in self.floats if t.numel())
        ends = [(float(size.where(size > 0, math.inf).min()), float(size.max())) for size in sizes]
        return min((low for low, _ in ends), default=math.inf), max((high for _, high in ends), default=0.0)

    @cached_property
    def has_nan(self) -> bool:
        return any((t != t).any() for t in self.floats)

    @cached_property
    def finite(self) -> bool:
        """Whether the inputs hold no infinity and no NaN."""
        return all(computable(t).isfinite().all() for t in self.floats)


def flat(t: Tensor) -> Tensor:
    return computable(t.reshape(-1))


def _shapes(outputs: Outputs) -> dict[str, torch.Size]:
    return {name: t.shape for name, t in outputs.items()}
