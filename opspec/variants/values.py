"""What each value variant puts in an input. A variant has several styles, since one would mask another in a sum."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from opspec.dtypes import is_inexact

if TYPE_CHECKING:
    from torch import Tensor

    from opspec.inputs.source import Source

    Ordinary = Callable[[], Tensor]  # makes what `base` would hold


class Style(NamedTuple):
    label: str  # completes "with ..."
    make: Callable[[Source, Ordinary, int], Tensor]  # the last argument is the length of a row
    alone: bool = False  # also for one input at a time, among ordinary ones


class Filling(NamedTuple):
    styles: tuple[Style, ...]  # integers get the first alone
    suits: Callable[[str, bool], bool] = lambda dtype, bounded: True  # an input of this dtype, with a `domain` or not


def _places(source: Source) -> list[int]:
    """First, last, an inner place that all inputs share, and two of this input's own."""
    last, seed = source.count - 1, source.seed
    own = seed // 7 + 7919 * (source.position + 1)
    return [0, last, *(1 + x % (last - 1) if last > 1 else 0 for x in (seed, own, own * 31 + seed // 1009))]


def _plant(source: Source, values: Tensor, planted: Sequence[Any], which: slice = slice(None)) -> Tensor:
    low, high = source.bounds() if source.domain else (-math.inf, math.inf)
    turn = source.position + source.seed % 5
    for i, place in enumerate(_places(source)[which]):
        values[place] = min(max(planted[(i + turn) % len(planted)], low), high)
    return values


def _infinite(*signs: int) -> Callable[[Source, Ordinary, int], Tensor]:
    def make(source: Source, ordinary: Ordinary, row: int) -> Tensor:
        extremes = [sign * math.inf for sign in signs] if source.floating else source.limits
        return _plant(source, ordinary(), extremes)

    return make


def _masked(source: Source, ordinary: Ordinary, row: int) -> Tensor:
    """As an attention mask leaves a row: whole blocks of -inf before the first finite value."""
    values = _infinite(-1)(source, ordinary, row)
    if source.floating and not source.domain:
        values[: row // 2] = -math.inf
    return values


def _blanked(infinity: float) -> Callable[[Source, Ordinary, int], Tensor]:
    """Whole rows and windows with no finite value, where the start of a running maximum or minimum shows."""

    def make(source: Source, ordinary: Ordinary, row: int) -> Tensor:
        values = ordinary()
        if source.floating and not source.domain:
            values[source.count // 2 :] = infinity
        return values

    return make


def _nan(which: slice) -> Callable[[Source, Ordinary, int], Tensor]:
    def make(source: Source, ordinary: Ordinary, row: int) -> Tensor:
        values = ordinary()
        if not source.floating:
            least, most = source.limits
            return _plant(source, values, (0, -1 if least else most, least), which)
        for i, place in enumerate(() if source.domain else _places(source)[which]):
            values[place] = math.nan
            if i == 3:  # the NaN that NVIDIA's GPUs make: a carry out of its payload gives a number
                source.set_full_nan(values, place)
        return values

    return make


def _last_nan(source: Source, ordinary: Ordinary, row: int) -> Tensor:
    values = _nan(slice(1, 2))(source, ordinary, row)
    values[-2:-1] = 0  # tempts a product to stop early
    return values


def _zero_row(source: Source, ordinary: Ordinary, row: int) -> Tensor:
    values = ordinary()
    values[:row] = 0
    return values


def _wide(source: Source, ordinary: Ordinary, row: int) -> Tensor:
    least, most = source.limits
    if source.floating:
        return source.magnitudes(0.1, min(1000, most))
    whole = source.integers(least, most)
    return whole >> source.integers(-4 * source.dtype.itemsize, most.bit_length() - 1).clamp_(min=0)


def _whole_range(source: Source, ordinary: Ordinary, row: int) -> Tensor:
    if not source.floating:
        return _wide(source, ordinary, row)
    info = source.info
    return source.magnitudes(info.tiny, info.max)


def _tiny(source: Source, ordinary: Ordinary, row: int) -> Tensor:
    return source.uniform(-1e-4, 1e-4) if source.floating else ordinary()


def _tinier(source: Source, ordinary: Ordinary, row: int) -> Tensor:
    if not source.floating:
        return ordinary()
    info = source.info
    return source.magnitudes(min(info.tiny / 16, 1e-6), 1e-4)


def _offset(mean: float) -> Callable[[Source, Ordinary, int], Tensor]:
    def make(source: Source, ordinary: Ordinary, row: int) -> Tensor:
        most = source.limits[1]
        if source.floating:
            return source.normal(mean) * min(1.0, most / abs(mean) / 2)
        return source.integers(0, min(most // 4000 + 1, 100)).add_(most // 4 * 3)

    return make


def _negative(source: Source, ordinary: Ordinary, row: int) -> Tensor:
    if source.floating:
        return source.normal().abs_().add_(0.05).neg_()
    return source.integers(-100, -1) if source.limits[0] else ordinary()


def _ties(source: Source, ordinary: Ordinary, row: int) -> Tensor:
    if source.domain:
        return source.ordinary()[source.integers(0, min(source.count, 3) - 1)]
    if source.floating:
        return source.integers(-2, 2).to(source.work) * 0.75
    least, most = source.limits
    return source.integers(max(least, -2), min(most, 2))


def _equal_row(source: Source, ordinary: Ordinary, row: int) -> Tensor:
    values = _ties(source, ordinary, row)
    values[:row] = values[0].item()
    return values


def _is_number(dtype: str, bounded: bool) -> bool:
    return dtype != "bool"


ORDINARY = Style("", lambda source, ordinary, row: ordinary())
WIDE = Style("magnitudes of all sizes", _wide, alone=True)
VALUES = {
    "inf": Filling(
        (
            Style("both infinities", _infinite(1, -1)),
            Style("-inf", _masked, alone=True),
            Style("+inf", _infinite(1)),
            Style("-inf in all the second half", _blanked(-math.inf)),
            Style("+inf in all the second half", _blanked(math.inf)),
        )
    ),
    "nan": Filling(
        (
            Style("a few NaNs", _nan(slice(None))),
            Style("one inner NaN", _nan(slice(3, 4)), alone=True),
            Style("a last NaN, after a zero", _last_nan),
        ),
        lambda dtype, bounded: not (bounded and is_inexact(dtype)),  # integers get bit patterns instead
    ),
    "special": Filling(
        (
            Style("special values", lambda source, ordinary, row: source.special(moderate=False)),
            Style("special values of moderate size", lambda source, ordinary, row: source.special(moderate=True)),
            Style("a row of zeros", _zero_row),
        )
    ),
    "wide": Filling((WIDE, Style("magnitudes across the dtype's range", _whole_range)), _is_number),
    "tiny": Filling(
        (Style("values under 1e-4", _tiny, alone=True), Style("values down to the subnormals", _tinier)),
        lambda dtype, bounded: is_inexact(dtype),
    ),
    "offset": Filling(
        (
            Style("a large mean and a small spread", _offset(1000), alone=True),
            Style("a mean of -30000", _offset(-30000)),
        ),
        _is_number,
    ),
    "negative": Filling(
        (Style("negative values", _negative, alone=True),),
        lambda dtype, bounded: not dtype.startswith(("uint", "bool")),
    ),
    "ties": Filling((Style("few distinct values", _ties), Style("a row of equal values", _equal_row)), _is_number),
}
