"""The golden's answers for one sample."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor

from opspec.oom import may_be_oom
from opspec.oracle.dispatch_modes import Float64, Visitor
from opspec.tensors import Values, at_precision, by_parts, inexact, leaves, mapped, mapped_floats, parts, widened
from opspec.verdict import Stop

Outputs = dict[str, Tensor]
# Runs the golden on values that it may overwrite. The dtype is that of their floats; None: the case's own.
Golden = Callable[[Values, torch.dtype | None], Outputs]
GIANT = 2**29  # elements; float64 copies of more than this fit no device beside the kernel's own tensors


def run_golden(golden: Golden, values: Values, precision: torch.dtype | None, visit: Visitor | None = None) -> Outputs:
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
        with Float64(visit):
            return golden(copies, precision)
    finally:
        torch.set_default_dtype(default)


class Reference:
    def __init__(self, golden: Golden, values: Values, native: Outputs | None, promote: bool) -> None:
        """`native` is the golden's result at the case's own dtypes, if it has one there."""
        self.golden, self.values, self.native = golden, values, native or {}
        self.notes: tuple[str, ...] = ()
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

    def attempt(self, values: Values, precision: torch.dtype | None, visit: Visitor | None = None) -> Outputs | None:
        """The golden on other values; None if it rejects them."""
        try:
            outputs = run_golden(self.golden, values, precision, visit)
        except (Exception, Stop) as error:
            if may_be_oom(error):
                raise
            return None
        return outputs if _shapes(outputs) == _shapes(self.expected) else None

    def with_floats(self, change: Callable[[Tensor], Tensor]) -> Outputs | None:
        """The golden on changed inputs, at the precision of `expected`."""
        return self.attempt(self.changed(change), self.precision)

    @cached_property
    def _workable(self) -> Values:
        return mapped_floats(widened, self.values) if self.precision else self.values

    def changed(self, change: Callable[[Tensor], Tensor]) -> Values:
        """`change` sees real numbers of float32 or wider, and leaves them as they are."""

        def apply(t: Tensor) -> Tensor:
            if t.layout != torch.strided:
                return t
            held = t if parts(t).element_size() >= 4 else t.to(at_precision(t.dtype, torch.float32))
            return by_parts(change, held).to(t.dtype)

        return mapped_floats(apply, self._workable)

    @cached_property
    def floats(self) -> list[Tensor]:
        return [t for _, t in leaves(self.values) if inexact(t.dtype) and t.layout == torch.strided]

    @cached_property
    def magnitudes(self) -> tuple[float, float, bool]:
        """The least and the greatest finite, non-zero size among the inputs, and whether one is infinite."""
        least, most, infinite = float("inf"), 0.0, False
        for t in self.floats:
            if t.numel():
                size = (parts(t) if parts(t).element_size() > 1 else t.float()).abs()
                infinite |= bool(size.isinf().any())
                size = size.nan_to_num_(0.0, 0.0)
                most = max(most, float(size.max()))
                least = min(least, float(size.masked_fill_(size == 0, float("inf")).min()))
        return least, most, infinite


def _shapes(outputs: Outputs) -> dict[str, torch.Size]:
    return {name: t.shape for name, t in outputs.items()}
