"""The error that rounding explains in each element of one floating output."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from opspec.oracle.oracle import Oracle
from opspec.oracle.precision import ROUNDING, Precision
from opspec.oracle.reference import flat
from opspec.oracle.spread import spreads, trace_of
from opspec.tensors import ulp, widened

SIGMAS = 8  # by which one element may be off; twice that where a kernel may chain 16-bit products in its own order
Places = Tensor | slice  # in the flat output


def last_places(expected: Tensor, dtype: torch.dtype) -> Tensor:
    """What any op that rounds is granted."""
    return 2 * ulp(expected.abs(), dtype.to_real())


def _row_medians(rows: Tensor) -> Tensor:
    """Of the elements that move at all; NaN for a row with none."""
    some = rows[:, :: rows.size(1) // 64 | 1]
    return some.where(some > 0, math.nan).nanmedian(-1).values


class Bound:
    """From a number of imitations. With none, it holds only the rounding of the output itself."""

    def __init__(self, oracle: Oracle, name: str, precision: Precision, runs: int, flushes: bool, eps: float) -> None:
        """`eps` is that to which the result may have been rounded, if coarser than its dtype's."""
        reference, self.eps = oracle.reference, max(eps, torch.finfo(oracle.dtypes[name]).eps)
        self.precision, self.runs, self.dtype = precision, runs, oracle.dtypes[name]
        self.expected = flat(reference.expected[name])
        self.native = flat(reference.native[name]) if name in reference.native else self.expected
        self.spread = spreads(oracle, precision, runs)[name] if runs else None
        info = torch.finfo(precision.arithmetic)
        self.underflow = (1024 if info.bits > 16 else 1) * info.tiny * (1 if flushes else info.eps)
        self._rows, self._jumps, self._relative, self.chunked = None, None, 0.0, False
        if not self.spread:
            return
        sums, self.chunked = trace_of(oracle).sums, trace_of(oracle).coarse and bool(precision.inputs)
        several = len(reference.floats) > 1
        if sums or several:  # a step that underflows may then be multiplied by any input
            held = torch.finfo(precision.storage) if several and precision.storage and precision.inputs else info
            largest = min(max(reference.magnitudes[1], 1.0), info.max**0.5)
            self.underflow += max(self.underflow, held.tiny * held.eps) * largest
        if sums and len(self.expected):
            # One element's errors may cancel in the few runs, or vanish where it saturates, while its row's do not.
            self._row = (reference.expected[name].shape or (1,))[-1]
            rows = _row_medians(self.spread.norm.view(-1, self._row))
            # A row that the golden makes from few terms, or none, may be a difference of many in another algorithm.
            usual = rows.nanmedian().nan_to_num(0.0)
            self._rows = rows.fmax(usual) if self.chunked else rows.where(~rows.isnan(), usual)
            # One that jumps in some runs, as a saturated softmax does between keys, may jump elsewhere too.
            if self.spread.jumps.ndim:
                jumps = self.spread.jumps.abs().minimum(self.spread.reach).view(-1, self._row)
                self._jumps = 5 * _row_medians(jumps).nan_to_num(0.0)
            some = slice(0, None, len(self.expected) // 256 | 1)
            typical = (self.spread.norm[some] / self.expected[some].abs()).nanmedian()
            share = precision.step / math.hypot(precision.step, ROUNDING * precision.inputs)
            self._relative = min(float(typical.nan_to_num(0.0, 0.0)) * share / 2, 2**-6)

    def _at(self, by_row: Tensor, at: Places) -> Tensor:
        if isinstance(at, slice):
            at = torch.arange(*at.indices(self.expected.numel()), device=by_row.device)
        return by_row.index_select(0, at.div(self._row, rounding_mode="trunc"))

    def sigma(self, at: Places) -> Tensor:
        """The RMS error of a correct kernel. The golden at the case's own dtypes is one."""
        expected, info = widened(self.expected[at]), torch.finfo(self.dtype)
        size = expected.abs().nan_to_num_(0.0, 0.0)
        # The imitation's relative errors vanish among subnormals, so these are granted the error of two roundings.
        sigma = size.clamp(min=2 * info.tiny) * math.hypot(ROUNDING * self.eps, self.precision.step)
        if self.spread:
            norm = self.spread.norm[at]
            if self._rows is not None:
                norm = norm.maximum(self._at(self._rows, at)).maximum(size * self._relative)
            sigma = sigma.hypot(norm / math.sqrt(self.runs))
        native = (widened(self.native[at]) - expected).abs().nan_to_num_(0.0, 0.0)
        return sigma.maximum(native / 2).add_(self.underflow / SIGMAS)

    def allowed(self, at: Places) -> Tensor:
        assert self.spread
        allowed = self.spread.reach[at].maximum(self.sigma(at) * SIGMAS * (1 + self.chunked))
        if self._jumps is not None:
            allowed = allowed.maximum(self._at(self._jumps, at))
        return allowed.add_(last_places(self.expected[at], self.dtype))
