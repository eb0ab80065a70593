"""What each value variant puts in an input. A variant has several styles, since one would mask another in a sum."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from torch import Tensor

from opspec.inputs.every_value import every_value
from opspec.inputs.sampler import Sampler

Ordinary = Callable[[], Tensor]  # makes what `base` would hold
Skew = Literal["lowest", "highest", "ascending", "descending", "padding"]


class Style(NamedTuple):
    label: str  # completes "with ..."
    make: Callable[[Sampler, Ordinary], Tensor]
    per_input: bool = False  # also for one input at a time, among ordinary ones
    skew: Skew | None = None  # what it does to indices and block tables


def _places(sampler: Sampler) -> list[int]:
    """First, last, an inner place that all inputs share, and two of this input's own."""
    last, seed = sampler.count - 1, sampler.seed
    own = seed // 7 + 7919 * (sampler.position + 1)
    return [0, last, *(1 + x % (last - 1) if last > 1 else 0 for x in (seed, own, own * 31 + seed // 1009))]


def _plant(sampler: Sampler, values: Tensor, planted: Sequence[Any], which: slice = slice(None)) -> Tensor:
    low, high = sampler.bounds() if sampler.domain else (-math.inf, math.inf)
    turn = sampler.position + sampler.seed % 5
    for i, place in enumerate(_places(sampler)[which]):
        values[place] = min(max(planted[(i + turn) % len(planted)], low), high)
    return values


def _infinite(*signs: int) -> Callable[[Sampler, Ordinary], Tensor]:
    def make(sampler: Sampler, ordinary: Ordinary) -> Tensor:
        extremes = [sign * math.inf for sign in signs] if sampler.floating else sampler.limits
        return _plant(sampler, ordinary(), extremes)

    return make


def _masked(sampler: Sampler, ordinary: Ordinary) -> Tensor:
    """As an attention mask leaves a row: whole blocks of -inf before the first finite value."""
    values = _infinite(-1)(sampler, ordinary)
    if sampler.floating and not sampler.domain:
        values[: sampler.row // 2] = -math.inf
    return values


def _blanked(infinity: float) -> Callable[[Sampler, Ordinary], Tensor]:
    """Whole rows and windows with no finite value, where the start of a running maximum or minimum shows."""

    def make(sampler: Sampler, ordinary: Ordinary) -> Tensor:
        values = ordinary()
        if sampler.floating and not sampler.domain:
            values[sampler.count // 2 :] = infinity
        return values

    return make


def _nan(which: slice) -> Callable[[Sampler, Ordinary], Tensor]:
    def make(sampler: Sampler, ordinary: Ordinary) -> Tensor:
        values = ordinary()
        if not sampler.floating:
            least, most = sampler.limits
            return _plant(sampler, values, (0, -1 if least else most, least), which)
        for i, place in enumerate(() if sampler.domain else _places(sampler)[which]):
            values[place] = math.nan
            if i == 3:  # the NaN that NVIDIA's GPUs make: a carry out of its payload gives a number
                sampler.set_full_nan(values, place)
        return values

    return make


def _last_nan(sampler: Sampler, ordinary: Ordinary) -> Tensor:
    values = _nan(slice(1, 2))(sampler, ordinary)
    values[-2:-1] = 0  # tempts a product to stop early
    return values


def _zero_row(sampler: Sampler, ordinary: Ordinary) -> Tensor:
    values = ordinary()
    values[: sampler.row] = 0
    return values


def _wide(sampler: Sampler, ordinary: Ordinary) -> Tensor:
    least, most = sampler.limits
    if sampler.floating:
        return sampler.magnitudes(0.1, min(1000, most))
    whole = sampler.integers(least, most)
    return whole >> sampler.integers(-4 * sampler.dtype.itemsize, most.bit_length() - 1).clamp_(min=0)


def _whole_range(sampler: Sampler, ordinary: Ordinary) -> Tensor:
    if not sampler.floating:
        return _wide(sampler, ordinary)
    info = sampler.info
    return sampler.magnitudes(info.tiny, info.max)


def _tiny(sampler: Sampler, ordinary: Ordinary) -> Tensor:
    return sampler.uniform(-1e-4, 1e-4) if sampler.floating else ordinary()


def _tinier(sampler: Sampler, ordinary: Ordinary) -> Tensor:
    if not sampler.floating:
        return ordinary()
    info = sampler.info
    return sampler.magnitudes(min(info.tiny / 16, 1e-6), 1e-4)


def _offset(mean: float) -> Callable[[Sampler, Ordinary], Tensor]:
    def make(sampler: Sampler, ordinary: Ordinary) -> Tensor:
        most = sampler.limits[1]
        if sampler.floating:
            return sampler.normal(mean) * min(1.0, most / abs(mean) / 2)
        return sampler.integers(0, min(most // 4000 + 1, 100)).add_(most // 4 * 3)

    return make


def _negative(sampler: Sampler, ordinary: Ordinary) -> Tensor:
    if sampler.floating:
        return sampler.normal().abs_().add_(0.05).neg_()
    return sampler.integers(-100, -1) if sampler.limits[0] else ordinary()


def _ties(sampler: Sampler, ordinary: Ordinary) -> Tensor:
    if sampler.domain:
        return sampler.ordinary()[sampler.integers(0, min(sampler.count, 3) - 1)]
    if sampler.floating:
        return sampler.integers(-2, 2).to(sampler.work) * 0.75
    least, most = sampler.limits
    return sampler.integers(max(least, -2), min(most, 2))


def _equal_row(sampler: Sampler, ordinary: Ordinary) -> Tensor:
    values = _ties(sampler, ordinary)
    values[: sampler.row] = values[0].item()
    return values


def _sparse(sampler: Sampler, ordinary: Ordinary) -> Tensor:
    """So few that every sum of them fits 8 bits. None is zero at the end of an axis, where terms get dropped."""
    if not sampler.floating or sampler.domain:
        return ordinary()
    kept = (sampler.uniform(0, 1) < min(0.5, 256 / max(sampler.shape, default=1))).view(sampler.shape)
    for axis, size in enumerate(sampler.shape):
        if size > 8:
            kept.movedim(axis, 0)[:: size - 1] = True
    return sampler.integers(1, 2).to(sampler.work).copysign_(sampler.uniform(-1, 1)).where(kept.view(-1), 0)


def _cancelling(sampler: Sampler, ordinary: Ordinary) -> Tensor:
    """No term is zero, yet each sum is: neighbours are opposite in the first input, and equal in the others."""
    if not sampler.floating or sampler.domain:
        return ordinary()
    values = sampler.uniform(-1, 1).sign_().view(sampler.shape)
    for axis, size in enumerate(sampler.shape):
        pairs = values.movedim(axis, 0)
        pairs[1::2] = pairs[: size - 1 : 2] * (1 if sampler.position else -1)
    return values.view(-1)


def _all_bits(sampler: Sampler, ordinary: Ordinary) -> Tensor:
    return ordinary() if sampler.floating or sampler.domain else sampler.integers(*sampler.limits)


def _one_row(fill: Callable[[Sampler, Tensor], Tensor | float]) -> Callable[[Sampler, Ordinary], Tensor]:
    def make(sampler: Sampler, ordinary: Ordinary) -> Tensor:
        values = ordinary()
        if sampler.floating:
            row = sampler.struck_row(values)
            row[:] = fill(sampler, row)
        return values

    return make


def _skewed(label: str, skew: Skew) -> Style:
    return Style(label, ORDINARY.make, skew=skew)


SUBNORMAL = Style("subnormals", lambda sampler, ordinary: sampler.uniform(-1, 1) * sampler.info.tiny)
PACKED = Style("integers in which all bits vary", _all_bits)
ORDINARY = Style("", lambda sampler, ordinary: ordinary())
WIDE = Style("magnitudes of all sizes", _wide, per_input=True)
# For each variant of `variants/values.py`. Integers get only the first style.
STYLES: dict[str, tuple[Style, ...]] = {
    "inf": (
        Style("both infinities", _infinite(1, -1)),
        Style("-inf", _masked, per_input=True),
        Style("+inf", _infinite(1)),
        Style("-inf in all the second half", _blanked(-math.inf)),
        Style("+inf in all the second half", _blanked(math.inf)),
    ),
    "nan": (
        Style("a few NaNs", _nan(slice(None))),
        Style("one inner NaN", _nan(slice(3, 4)), per_input=True),
        Style("a last NaN, after a zero", _last_nan),
    ),
    "special": (
        Style("special values", lambda sampler, ordinary: sampler.special(moderate=False)),
        Style("special values of moderate size", lambda sampler, ordinary: sampler.special(moderate=True)),
        Style("a row of zeros", _zero_row),
    ),
    "wide": (WIDE, Style("magnitudes across the dtype's range", _whole_range)),
    "tiny": (Style("values under 1e-4", _tiny, per_input=True), Style("values down to the subnormals", _tinier)),
    "offset": (
        Style("a large mean and a small spread", _offset(1000), per_input=True),
        Style("a mean of -30000", _offset(-30000)),
    ),
    "negative": (Style("negative values", _negative, per_input=True),),
    "ties": (Style("few distinct values", _ties), Style("a row of equal values", _equal_row)),
    "exact": (Style("sparse small integers", _sparse), Style("ones that cancel in pairs", _cancelling)),
    "skewed": (
        _skewed("the lowest indices", "lowest"),
        _skewed("the highest indices", "highest"),
        _skewed("indices in order", "ascending"),
        _skewed("indices in reverse order", "descending"),
        _skewed("nothing but padding", "padding"),
    ),
    "one_row": (
        Style("one row of large values", _one_row(lambda s, row: (row * 1000).clamp(*s.limits)), per_input=True),
        Style("one row of NaN", _one_row(lambda s, row: math.nan), per_input=True),
        Style("one row of infinities", _one_row(lambda s, row: row.sign() * math.inf)),
    ),
    "every": (Style("every value of the dtype", lambda sampler, ordinary: every_value(sampler)),),
}
