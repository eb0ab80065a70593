"""An output's `stands_for`: quantised numbers and their scales, judged by the values that they make together."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from opspec.compare.diagnose.evidence import mismatch
from opspec.compare.mismatches import Mismatches
from opspec.compare.settings import rounding_of
from opspec.containers import mapped_floats
from opspec.expr.names import names_in
from opspec.expr.runtime import evaluate
from opspec.oom import may_be_oom
from opspec.oracle.oracle import Oracle
from opspec.spec.op import Tolerance
from opspec.tensors import bits, computable
from opspec.verdict import stop

STEPS = 1.5  # half a step of the golden's, and half a step of a kernel whose scale is up to twice as large


def value_of(name: str) -> str:
    """What messages and dumps call the values that an output stands for."""
    return f"the value of {name}"


def in_float64(outputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: t.double() if t.is_floating_point() else t for name, t in outputs.items()}


def drift(value: Tensor, golden: Tensor, step: Tensor, allowed: Tensor, rtol: float) -> str | None:
    """How values that are each near enough are off together, as after truncation. A dump copies this."""
    codes, errors = golden / step, (value - golden) / step
    used = codes.isfinite() & errors.isfinite() & allowed.isfinite() & (codes != 0)
    if used.any():  # where the largest code lands depends on how the scale is chosen
        used &= codes.abs() < 0.99 * codes[used].abs().max()
    codes, errors, distinct = codes[used], errors[used], len(golden[used].unique())
    total, power = float(codes.abs().sum()), float(codes.square().sum())
    if (count := min(distinct, total**2 / (power or 1))) < 32:  # equal values err alike, and a few may by chance
        return None
    for weights, sides in ((codes.abs(), ("low", "high")), (codes, ("small", "large"))):
        mean = float((errors * weights).sum()) / total
        if abs(mean) > 0.15 + 2 / count**0.5 + rtol / 4 * power / total:  # one rounded constant moves them all
            return f"is {abs(mean):.2g} of a step too {sides[mean > 0]} on average"
    return None


class Quantised:
    """The golden's values for one sample, and how far a kernel's may lie from them."""

    def __init__(self, name: str, source: str, oracle: Oracle, tolerance: Tolerance, scope: Mapping[str, Any]) -> None:
        self.name, self.source, self.oracle, self.scope = name, source, oracle, scope
        self.parts = [each for each in oracle.dtypes if each in names_in(source)]
        self.outputs = self._stored(oracle.reference.expected)
        try:
            self.golden = self.value(self.outputs)
        except Exception as error:
            if may_be_oom(error):
                raise
            raise stop("golden", f"`stands_for` of {name} raised {type(error).__name__}: {error}") from None
        dtypes = [t.dtype for t in (*oracle.reference.floats, *self.outputs.values())]
        self.rtol, self.atol = rounding_of(tolerance, dtypes)

    def _stored(self, outputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return {name: outputs[name].to(self.oracle.dtypes[name]) for name in self.parts}

    def value(self, outputs: Mapping[str, Tensor]) -> Tensor:
        wide = in_float64({name: outputs[name] for name in self.parts})
        with wide[self.name].device:  # of a table of codes that the expression makes
            value: Tensor = evaluate(self.source, {"golden": SimpleNamespace(**wide), **self.scope, **wide})
        return value.double()

    def _other_codes(self) -> Iterator[Tensor]:
        own = bits(self.outputs[self.name]).contiguous()
        yield from (own + 1, own - 1)
        # Zero's neighbours in a format with a sign bit; or every byte, if each holds several numbers.
        for byte in (1, 129) if own.shape == self.golden.shape else range(256):
            yield torch.full_like(own.flatten().view(torch.uint8), byte).view(own.dtype).view(own.shape)

    @cached_property
    def step(self) -> Tensor:
        """The wider of the gaps to the next values, above and below, that the golden's scales can stand for."""
        above, below = (torch.full_like(self.golden, math.inf) for _ in range(2))
        for codes in self._other_codes():
            try:
                gap = self.value({**self.outputs, self.name: codes.view(self.oracle.dtypes[self.name])}) - self.golden
            except IndexError:  # the format has no such code
                continue
            above, below = gap.where((gap > 0) & (gap < above), above), (-gap).where((gap < 0) & (-gap < below), below)
        return torch.maximum(above.nan_to_num(0, 0), below.nan_to_num(0, 0))

    @cached_property
    def allowed(self) -> Tensor:
        """Infinite where the golden's value is not finite, or depends on an input that is not."""
        reference, size = self.oracle.reference, self.golden.abs().nan_to_num(0, 0)
        allowed = STEPS * self.step + self.atol + self.rtol * size.maximum(size.mean(-1, keepdim=True))
        judged = self.golden.isfinite()
        if not reference.finite:
            finite = mapped_floats(lambda t: computable(t).nan_to_num(0, 0, 0).to(t.dtype), reference.values)
            if outputs := reference.attempt(finite, reference.precision):
                judged &= self.value(self._stored(outputs)) == self.golden
        return allowed.where(judged, math.inf)

    def judge(self, actual: Mapping[str, Tensor]) -> int:
        """Raise the failure, or give the number of values that could not be judged."""
        value, reference = self.value(actual), self.oracle.reference
        if torch.equal(value, self.golden):
            return 0
        left, allowed = Mismatches(value, self.golden), self.allowed.flatten()
        left.set_aside(allowed.isinf())
        left.accept_within(allowed.__getitem__)
        words = None if left.count else drift(value, self.golden, self.step, self.allowed, self.rtol)
        # The op may mean something else at its own dtypes, as one that takes a float's bits apart does.
        if (left.count or words) and not (reference.native and torch.equal(value, self.value(reference.native))):
            if words:
                left.reject(("drift", words))
            raise mismatch(value_of(self.name), left, reference.values)
        return left.unjudged
