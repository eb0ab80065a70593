"""A failing output as a verdict: what happened, where, and the worst elements."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from opspec.compare.diagnose.location import MAPPED, locate
from opspec.compare.diagnose.symptoms import SYMPTOMS, Symptom, Wrong, trigger
from opspec.compare.mismatches import Mismatches
from opspec.memory.poison import MANTISSA_BITS, Role, holds, stems_from
from opspec.tensors import Values, bits, computable, expands_to, inexact, leaves, widened
from opspec.verdict import DETAIL, NOT_FINITE, Evidence, Stop, Verdict, WrongElement

SAMPLES = 3
HEAT = (16, 48)
BINS = (2, 4, 16, 256, 65536)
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
    if len(mismatches.mask) > MAPPED:
        return ()
    grid = mismatches.mask.view(1, -1, mismatches.shape[-1] if mismatches.shape else 1).float().cpu()
    size = (min(HEAT[0], grid.shape[1]), min(HEAT[1], grid.shape[2]))
    percent = torch.nn.functional.adaptive_avg_pool2d(grid, size)[0].mul_(100).ceil_().clamp_(max=100)
    return tuple(map(tuple, percent.int().tolist()))


def _errors(m: Mismatches, at: Tensor) -> tuple[Tensor, Tensor]:
    """As they are, and as multiples of what is allowed. Infinite where a value is not finite."""
    error = (widened(m.actual[at]) - widened(m.expected[at])).abs().nan_to_num_(math.inf, math.inf)
    if m.actual.dtype == m.expected.dtype == torch.int64:  # float64 drops their low bits
        error = error.where(error > 2**62, (m.actual[at] - m.expected[at]).abs())
    return error, (error / m.allowed(at)).nan_to_num_(math.inf, math.inf) if m.allowed else error


def _worst(at: Tensor, error: Tensor, excess: Tensor) -> Tensor:
    """The largest error, the largest finite one, and then those that exceed their bounds most."""
    ranked = [error.argmax(), error.nan_to_num(0, -1).argmax(), *excess.topk(min(SAMPLES, len(at))).indices]
    return at[torch.stack(ranked)]


def _sample(m: Mismatches, at: Tensor, inputs: Mapping[str, Tensor]) -> WrongElement:
    place = tuple(map(int, np.unravel_index(int(at), m.shape)))
    given = {key: _text(computable(t[place]), t.dtype) for key, t in inputs.items()}
    allowed = float(m.allowed(at)) if m.allowed and m.expected[at].isfinite() else 0
    return WrongElement(place, given, _text(m.actual[at], m.dtype), _text(m.expected[at], m.dtype), f"{allowed:.2g}")


def _symptom(m: Mismatches, wrong: Wrong | None, odd: Counter[Symptom], worst: Tensor) -> Symptom:
    """One fault looks like a factor on one sample and like an offset on the next, so those share a cause."""
    error, at = _errors(m, worst)[0].nan_to_num(0, 0).max(0)
    words = f"is wrong by up to {float(error):.3g}, at a value of {m.expected[worst[at]].item():.3g}"
    if m.count in odd.values():
        return odd.most_common()[0][0]
    if odd:
        said = [f"{each} at {count} place{'s' * (count > 1)}" for (_, each), count in odd.items()] + [words] * (
            odd.total() < m.count
        )
        return "not finite" if any(DETAIL in cause for cause, _ in odd) else "values", ", and ".join(said)
    found = wrong and next(filter(None, (find(wrong) for find in SYMPTOMS)), None)
    return (f"values{DETAIL}{found[0]}", found[1]) if found else ("values", words)


def mismatch(name: str, m: Mismatches, inputs: Values) -> Stop:
    aligned, candidates, below = _aligned(inputs, m.shape), [], torch.zeros(len(BINS) + 1, dtype=torch.int64)
    odd, traces = Counter[Symptom](), Counter[tuple[str, str, str]]()
    for at in m.chunks():
        error, excess = _errors(m, at)
        candidates.append(_worst(at, error, excess))
        below += torch.stack([(excess < edge).count_nonzero() for edge in (*BINS, math.inf)]).cpu()
        at = at[error.isinf()] if m.dtype.to_real() in MANTISSA_BITS else at  # in those dtypes, poison is a NaN
        values = bits(m.raw)[at].view(m.dtype).view(-1)
        odd += {(cause, words): int(test(m.actual[at], m.expected[at]).sum()) for test, cause, words in NOT_NUMBERS}
        if m.dtype.itemsize == 1 and m.dtype != torch.bool:  # a neighbour of the right value is a matter of rounding
            values = values[(bits(values).int() - bits(m.expected[at].to(m.dtype))).abs() > 1]
        traces += {found: int(test(values, role).sum()) for test, role, found in POISON}
    worst = _worst(at := torch.cat(candidates).unique(), *_errors(m, at))
    (part, where), kind, when, right_within = locate(name, m.mask, m.shape, m.count), "mismatch", "", None
    # In one byte, a wrong value may equal the poison by chance.
    needed = 1 if m.dtype.itemsize > 1 or m.dtype == torch.bool else m.count / 2
    if m.symptom:
        (cause, words), part, where = m.symptom, name, f"{m.count} of {len(m.mask)} values differ"
    elif trace := next((found for _, _, found in POISON if traces[found] >= needed), None):
        (kind, cause, words), when = trace, f"; that shows in {traces[trace]} of them" * (traces[trace] < m.count)
    else:
        wrong = Wrong.of(m, aligned)
        cause, words = _symptom(m, wrong, odd, worst)
        if " throughout" in words and m.count < len(m.mask):
            part, where = name, f"{m.count} of {len(m.mask)} values exceed their bounds"
        elif wrong:
            when, right_within = trigger(wrong)
    unit = "x" if m.allowed else ""
    labels = [*(f"<{edge}{unit}" for edge in BINS), f">={BINS[-1]}{unit}", NOT_FINITE]
    samples = tuple(_sample(m, worst.new_tensor([at]), aligned) for at in [*dict.fromkeys(worst.tolist())][:SAMPLES])
    histogram = tuple(zip(labels, np.diff([0, *below.tolist(), m.count]).tolist(), strict=True))
    evidence = Evidence(name, m.shape, m.count, samples, _heat(m), histogram, right_within)
    message = f"{part} {words} ({where}{when})"
    return Stop(Verdict("fail", kind, message, f"{name}: {cause}", ulps=m.ulps(), evidence=evidence))
