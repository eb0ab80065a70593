"""Random numbers for one input, and the limits that bind them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from opspec.inputs.special_values import special_values
from opspec.tensors import bits, limits, rounded
from opspec.verdict import stop

ORDINARY_INTEGER = 100
UNBOUNDED = (-math.inf, math.inf)


@cache
def _drawing(dtype: torch.dtype) -> tuple[Callable[..., Tensor], torch.dtype]:
    if dtype.is_floating_point:
        return torch.randn, dtype if dtype.itemsize > 2 else torch.float32
    least, most = limits(dtype)
    draw = partial(torch.randint, max(least, -ORDINARY_INTEGER), min(most, ORDINARY_INTEGER) + 1)
    return draw, dtype if least or dtype.itemsize == 1 else torch.int64


def usual(shape: tuple[int, ...], dtype: torch.dtype, generator: torch.Generator) -> Tensor:
    """What an input with no settings holds in `base`. Most tensors of a run are these, so it takes few calls."""
    draw, work = _drawing(dtype)
    drawn = draw(shape, generator=generator, dtype=work, device=generator.device)
    return drawn if work == dtype else drawn.to(dtype)


@dataclass(slots=True)
class Sampler:
    """Values are made flat, in a `work` dtype that has arithmetic, and rounded to `dtype` at the end."""

    name: str
    shape: tuple[int, ...]
    dtype: torch.dtype  # never complex: the two parts are made in turn
    generator: torch.Generator
    position: int  # among the inputs that vary
    seed: int  # shared by the inputs of a draw
    domain: tuple[Any, Any] | None
    nonzero: bool
    attr_values: tuple[float, ...]  # the numbers among the attrs

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def row(self) -> int:
        return self.shape[-1] if self.shape else 1

    @property
    def floating(self) -> bool:
        return self.dtype.is_floating_point

    @property
    def limits(self) -> tuple[Any, Any]:
        return limits(self.dtype)

    @property
    def info(self) -> torch.finfo:
        return torch.finfo(self.dtype)

    @property
    def work(self) -> torch.dtype:
        if not self.floating:
            return torch.int64
        return torch.float64 if self.dtype == torch.float64 else torch.float32

    def tensor(self, items: Any) -> Tensor:
        return torch.tensor(items, dtype=self.work, device=self.generator.device)

    def struck_row(self, values: Tensor) -> Tensor:
        """A view of one row. Inputs with as many rows get the same one."""
        return values.view(-1, self.row)[self.seed % (self.count // self.row)]

    def _empty(self, dtype: torch.dtype) -> Tensor:
        return torch.empty(self.count, dtype=dtype, device=self.generator.device)

    def normal(self, mean: float = 0.0, spread: float = 1.0) -> Tensor:
        return self._empty(self.work if self.floating else torch.float64).normal_(
            mean, spread, generator=self.generator
        )

    def uniform(self, low: float, high: float) -> Tensor:
        return self._empty(self.work).uniform_(low, high, generator=self.generator)

    def integers(self, low: int, high: int) -> Tensor:
        """Both ends included."""
        return self._empty(torch.int64).random_(low, high + 1 if high < 2**63 - 1 else None, generator=self.generator)

    def magnitudes(self, low: float, high: float) -> Tensor:
        """Of both signs, spread evenly over the exponents."""
        return self.uniform(math.log2(low), math.log2(high)).exp2_().clamp_(max=high).copysign_(self.uniform(-1, 1))

    def special(self, moderate: bool) -> Tensor:
        """Neighbouring inputs meet in every pair of values, as far as their size allows."""
        device = self.generator.device
        pool = special_values(self.dtype, self.attr_values, *self.bounds(), moderate).to(device, self.work)
        size = len(pool)
        # Steps of a large prime visit all size**2 pairs, and any `size` steps in a row visit every value.
        pair = (torch.arange(self.count, device=device) + self.seed % 2**20).mul_(1_000_003)
        return pool[(pair + self.position * (pair // size)) % size]

    @staticmethod
    def set_full_nan(values: Tensor, place: int) -> None:
        """The NaN whose payload is all ones."""
        bits(values)[place] = limits(bits(values).dtype)[1]

    def bounds(self) -> tuple[Any, Any]:
        """The domain, drawn in to values that the dtype holds."""
        low, high = self.domain or UNBOUNDED
        if self.floating:
            low, high = _inside(low, self.dtype, 1), _inside(high, self.dtype, -1)
        else:
            least, most = self.limits
            low, high = math.ceil(max(low, least)), math.floor(min(high, most))
        if low > high or (self.nonzero and low == high == 0):
            raise stop("input", f"the domain of {self.name} holds no value: {list(self.domain or ())}")
        return low, high

    def ordinary(self) -> Tensor:
        """What an input holds when the spec gives it no `values`."""
        if self.domain is None:
            return usual((self.count,), self.work if self.floating else self.dtype, self.generator).to(self.work)
        low, high = self.bounds()
        if not self.floating:
            closed = all(map(math.isfinite, self.domain))
            centre = min(max(0, low), high)
            reach = math.inf if closed else ORDINARY_INTEGER
            return self.integers(int(max(low, centre - reach)), int(min(high, centre + reach)))
        if low < -3 and high > 3:
            return self.normal().clamp_(low, high)
        if high - low <= 1e4:
            return self.uniform(low, high)
        near, sign = (low, 1) if abs(low) < abs(high) else (high, -1)
        return self.normal().abs_().mul_(sign * max(1.0, abs(near))).add_(near).clamp_(low, high)

    def confined(self, values: Tensor) -> Tensor:
        """`values` in the input's dtype, within its domain."""
        if self.floating and self.dtype.itemsize == 1:
            # Most float8 formats have no infinity, and make NaN of whatever is too large.
            held = values.clamp(*self.limits)
            values = held.where(values.isfinite(), values) if self.dtype == torch.float8_e5m2 else held
        if self.domain is None and not self.nonzero:
            return values.to(self.dtype)
        low, high = self.bounds()
        if self.floating:
            values = rounded(values, self.dtype).to(self.work)
        if self.domain is not None:
            # Clamping alone would leave most of a variant's values equal to a limit.
            spare = self.ordinary().clamp_(low, high)
            mirrored = (-values).where((-values >= low) & (-values <= high), spare)
            inside = (values >= low) & (values <= high)
            values = values.where(inside, mirrored)
            values = rounded(values, self.dtype).to(self.work) if self.floating else values
        if self.nonzero:
            values = values.masked_fill(values == 0, min(high, 1) if high > 0 else max(low, -1))
        return values.to(self.dtype)


@cache
def _inside(limit: float, dtype: torch.dtype, inward: int) -> float:
    """The nearest value of `dtype` that is not outside a limit."""
    if math.isinf(limit):
        return limit
    least, most = limits(dtype)
    info, target = torch.finfo(dtype), min(max(limit, least), most)
    step = max(abs(target), info.tiny) * info.eps / 4
    while ((held := torch.tensor(target, dtype=torch.float64).to(dtype).item()) - limit) * inward < 0:
        target += inward * step
        if not least <= target <= most:
            return inward * math.inf
        step *= 1.5
    return float(held)
