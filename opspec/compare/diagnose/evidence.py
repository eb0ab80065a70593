"""A failing output as a verdict: what happened, where, and the worst elements."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from opspec.compare.diagnose.location import MAPPED, locate
from opspec.compare.diagnose.symptoms import SYMPTOMS, Symptom, Wrong, trigger
from opspec.compare.mismatches import Mismatches
from opspec.containers import Values, leaves
from opspec.memory.poison import MANTISSA_BITS, Role, holds, stems_from
from opspec.oracle.bound import Places
from opspec.tensors import bits, computable, expands_to, inexact, widened
from opspec.verdict import DETAIL, NOT_FINITE, Evidence, Stop, Verdict, WrongElement

SAMPLES = 3
HEAT = (16, 48)
BINS = (2, 4, 16, 256, 65536)
UNALLOWED = 1e300  # stands for a finite error over a bound of 0, which must not count as a NaN or an infinity
UNZEROED = "was computed from memory that was never written, such as a sum not zeroed"
# What poison in a wrong element tells: kind, cause, words.
POISON = (
    (holds, Role.BLANK, ("unwritten", "unwritten", "was never written")),
    (stems_from, Role.BLANK, ("unwritten", "uninitialised", UNZEROED)),
    (stems_from, Role.AROUND_INPUT, ("overread", "poison", "holds values from beside or between an input's elements")),
    (stems_from, Role.AROUND_OUTPUT, ("overread", "poison", "holds values from beside an output or a workspace")),
)
NOT_NUMBERS: tuple[tuple[Callable[[Tensor, Tensor], Tensor], str, str], ...] = (
    (lambda got, due: got.isnan() & ~due.isnan(), f"not finite{DETAIL}NaN", "is NaN where the golden is not"),
    (lambda got, due: got.isinf() & due.isfinite(), f"not finite{DETAIL}inf", "is infinite where the golden is not"),
    (lambda got, due: ~got.isnan() & due.isnan(), "NaN lost", "loses NaN"),
    (lambda got, due: ~got.isnan() & due.isinf(), "inf lost", "loses an infinity"),
)


def _aligned(inputs: Values, shape: tuple[int, ...]) -> dict[str, Tensor]:
    """The inputs that have a value for each place of the output, as views of its shape."""
    dense = ((name, t) for name, t in leaves(inputs) if t.layout == torch.strided and not name.startswith("weight:"))
    found = {name.partition(":")[0]: t for name, t in dense if expands_to(t, shape)}
    whole = any(t.numel() == math.prod(shape) for t in found.values())
    return {name: t.expand(shape) for name, t in found.items()} if whole else {}


def _text(value: Tensor, dtype: torch.dtype) -> str:
    if not inexact(dtype):
        return str(value.item())
    digits = 2 + round(-math.log10(torch.finfo(dtype).eps))
    return f"{value.item():.{digits}g}"


def _heat(mismatches: Mismatches) -> tuple[tuple[int, ...], ...]:
    if mismatches.size > MAPPED:
        return ()
    grid = mismatches.mask.view(1, -1, mismatches.shape[-1] if mismatches.shape else 1).cpu().float()
    size = (min(HEAT[0], grid.shape[1]), min(HEAT[1], grid.shape[2]))
    percent = torch.nn.functional.adaptive_avg_pool2d(grid, size)[0].mul_(100).ceil_().clamp_(max=100)
    return tuple(map(tuple, percent.int().tolist()))


def _errors(m: Mismatches, at: Places) -> Tensor:
    """Infinite where a value is not finite."""
    error = (widened(m.actual[at]) - widened(m.expected[at])).abs().nan_to_num_(math.inf, math.inf)
    if m.actual.dtype == m.expected.dtype == torch.int64:  # float64 drops their low bits
        error = error.where(error > 2**62, (m.actual[at] - m.expected[at]).abs())
    return error


class _Survey(NamedTuple):
    """What one pass over all wrong elements finds."""

    worst: list[int]  # places: of the largest error, the largest finite one, and those that exceed their bounds most
    largest: tuple[float, int]  # the largest finite error, and its place
    histogram: list[int]
    unbounded: list[Places]  # the parts that hold an error that is not finite


def _survey(m: Mismatches) -> _Survey:
    leaders: tuple[list[tuple[float, int]], ...] = [], [], []
    below, unbounded = np.zeros(len(BINS) + 1, np.int64), []
    for at in m.parts():
        error = _errors(m, at)
        excess = (error / m.allowed(at)).nan_to_num_(UNALLOWED, UNALLOWED) if m.allowed else error
        if right := len(error) - int(m.mask[at].count_nonzero()):
            error, excess = error.where(m.mask[at], -1), excess.where(m.mask[at], -1)
        finite = error
        if float(error.max()) == math.inf:
            unbounded.append(at)
            finite, excess = error.nan_to_num(0, -1), excess.where(error < math.inf, math.inf)
        for best, values, places in zip(leaders, (error, finite, excess), (1, 1, SAMPLES), strict=True):
            _update(best, values, at, places)
        least, most = map(float, excess.aminmax())
        for index, edge in enumerate((*BINS, math.inf)):
            if least < edge:
                below[index] += (len(excess) if most < edge else int((excess < edge).count_nonzero())) - right
    worst = list(dict.fromkeys(place for best in leaders for value, place in best if value >= 0))
    largest = (leaders[1] or [(0.0, worst[0])])[0]
    return _Survey(worst[:SAMPLES], largest, np.diff([0, *below, m.count]).tolist(), unbounded)


def _update(best: list[tuple[float, int]], values: Tensor, at: Places, places: int) -> None:
    """Keep the largest values with their places. Few parts hold one, and `max` is far cheaper than `topk`."""
    if float(values.max()) > (best[-1][0] if len(best) == places else -1):
        top, found = values.topk(min(places, len(values))) if places > 1 else values.max(0, keepdim=True)
        found = found + at.start if isinstance(at, slice) else at[found]
        best[:] = sorted([*best, *zip(top.tolist(), found.tolist(), strict=True)], key=lambda each: -each[0])[:places]


def _sample(m: Mismatches, at: Tensor, inputs: Mapping[str, Tensor]) -> WrongElement:
    place = tuple(map(int, np.unravel_index(int(at), m.shape)))
    given = {key: _text(computable(t[place]), t.dtype) for key, t in inputs.items()}
    allowed = float(m.allowed(at)) if m.allowed and m.expected[at].isfinite() else 0
    return WrongElement(place, given, _text(m.actual[at], m.dtype), _text(m.expected[at], m.dtype), f"{allowed:.2g}")


def _poison(m: Mismatches, survey: _Survey) -> tuple[tuple[str, str, str], int] | None:
    """The most telling sort among the wrong elements, and how many hold it."""
    parts = survey.unbounded if m.dtype.to_real() in MANTISSA_BITS else m.parts()  # in those dtypes, poison is a NaN
    by_chance = m.dtype.itemsize == 1 and m.dtype != torch.bool  # in one byte, a wrong value may equal the poison
    for test, role, found in POISON:
        count = 0
        for at in parts:
            values = bits(m.raw)[at].view(m.dtype).view(-1)
            poisoned = test(values, role) & m.mask[at]
            if by_chance:  # a neighbour of the right value is a matter of rounding
                poisoned &= (bits(values).int() - bits(m.expected[at].to(m.dtype))).abs() > 1
            count += int(poisoned.count_nonzero())
        if count >= (m.count / 2 if by_chance else 1):
            return found, count
    return None


def _symptom(m: Mismatches, wrong: Wrong | None, survey: _Survey) -> Symptom:
    """One fault looks like a factor on one sample and like an offset on the next, so those share a cause."""
    error, place = survey.largest
    words = f"is wrong by up to {error:.3g}, at a value of {m.expected[place].item():.3g}"
    odd: dict[Symptom, int] = {}
    for test, cause, what in NOT_NUMBERS:
        found_in = (test(m.actual[at], m.expected[at]) & m.mask[at] for at in survey.unbounded)
        if (count := sum(int(each.count_nonzero()) for each in found_in)) == m.count:
            return cause, what
        odd |= {(cause, what): count} if count else {}
    if odd:
        said = [f"{what} at {count} place{'s' * (count > 1)}" for (_, what), count in odd.items()]
        said += [words] * (sum(odd.values()) < m.count)
        return "not finite" if any(DETAIL in cause for cause, _ in odd) else "values", ", and ".join(said)
    found = wrong and next(filter(None, (find(wrong) for find in SYMPTOMS)), None)
    return (f"values{DETAIL}{found[0]}", found[1]) if found else ("values", words)


def mismatch(name: str, m: Mismatches, inputs: Values) -> Stop:
    aligned, survey = _aligned(inputs, m.shape), _survey(m)
    (part, where), kind, when, right_within = locate(name, m.mask, m.shape, m.count), "mismatch", "", None
    if m.symptom:
        (cause, words), part, where = m.symptom, name, f"{m.count} of {m.size} values differ"
    elif poison := _poison(m, survey):
        (kind, cause, words), count = poison
        when = f"; that shows in {count} of them" * (count < m.count)
    else:
        wrong = Wrong.of(m, aligned)
        cause, words = _symptom(m, wrong, survey)
        if " throughout" in words and m.count < m.size:
            part, where = name, f"{m.count} of {m.size} values exceed their bounds"
        elif wrong:
            when, right_within = trigger(wrong)
    unit = "x" if m.allowed else ""
    labels = [*(f"<{edge}{unit}" for edge in BINS), f">={BINS[-1]}{unit}", NOT_FINITE]
    samples = tuple(_sample(m, torch.tensor([at], device=m.mask.device), aligned) for at in survey.worst)
    histogram = tuple(zip(labels, survey.histogram, strict=True))
    evidence = Evidence(name, m.shape, m.count, samples, _heat(m), histogram, right_within)
    message, ulps = f"{part} {words} ({where}{when})", m.ulps(survey.largest[0])
    return Stop(Verdict("fail", kind, message, f"{name}: {cause}", ulps=ulps, evidence=evidence))
