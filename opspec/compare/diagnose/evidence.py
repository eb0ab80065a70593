"""A failing output as a verdict: what happened, where, and the worst elements."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from opspec.compare.diagnose.location import MAPPED, locate
from opspec.compare.diagnose.symptoms import SYMPTOMS, Wrong, trigger
from opspec.compare.mismatches import Mismatches
from opspec.memory.poison import Role, holds, stems_from
from opspec.tensors import Values, bits, computable, expands_to, inexact, leaves, ulp, widened
from opspec.verdict import DETAIL, NOT_FINITE, Evidence, Stop, Verdict, WrongElement

STUDIED = 2**20  # elements; no symptom but poison, NaN and infinity is looked for in a larger output
SAMPLES = 3
HEAT = (16, 48)
BINS = (2, 4, 16, 256, 65536)
# What poison in a wrong element tells: kind, cause, words.
POISON = (
    (holds, Role.BLANK, ("unwritten", "unwritten", "was never written")),
    (
        stems_from,
        Role.BLANK,
        ("unwritten", "uninitialised", "was computed from memory that was never written, such as a sum not zeroed"),
    ),
    (stems_from, Role.AROUND_INPUT, ("overread", "poison", "holds values from beside or between an input's elements")),
    (stems_from, Role.AROUND_OUTPUT, ("overread", "poison", "holds values from beside an output or a workspace")),
)
NOT_NUMBERS: tuple[tuple[Callable[[Tensor, Tensor], Tensor], str, str], ...] = (
    (lambda got, wanted: got.isnan() & ~wanted.isnan(), f"not finite{DETAIL}NaN", "is NaN where the golden is not"),
    (
        lambda got, wanted: got.isinf() & wanted.isfinite(),
        f"not finite{DETAIL}inf",
        "is infinite where the golden is not",
    ),
    (lambda got, wanted: ~got.isnan() & wanted.isnan(), "NaN lost", "loses NaN"),
    (lambda got, wanted: ~got.isnan() & wanted.isinf(), "inf lost", "loses an infinity"),
)


def _aligned(inputs: Values, shape: tuple[int, ...]) -> dict[str, Tensor]:
    """The inputs that have a value for each place of the output, as views of its shape."""
    found = {}
    for name, t in leaves(inputs):
        if expands_to(t, shape) and t.layout == torch.strided and not name.startswith("weight:"):
            found[name.partition(":")[0]] = t.expand(shape)
    return found if any(t.is_contiguous() for t in found.values()) else {}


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
    error = (widened(m.actual[at]) - widened(m.expected[at])).abs().nan_to_num(math.inf, math.inf)
    if m.actual.dtype == m.expected.dtype == torch.int64:  # float64 drops their low bits
        error = error.where(error > 2**62, (m.actual[at] - m.expected[at]).abs())
    return error, (error / m.allowed(at)).nan_to_num(math.inf, math.inf) if m.allowed else error


def _worst(m: Mismatches, at: Tensor) -> Tensor:
    """The largest error, the largest finite one, and then those that exceed their bounds most."""
    error, excess = _errors(m, at)
    ranked = [error.argmax(), error.nan_to_num(0, -1).argmax(), *excess.topk(min(SAMPLES, len(at))).indices]
    return at[torch.stack(ranked)]


def _sample(m: Mismatches, flat: int, inputs: Mapping[str, Tensor]) -> WrongElement:
    place = tuple(map(int, np.unravel_index(flat, m.shape)))
    given = {key: _text(computable(t[place]), t.dtype) for key, t in inputs.items()}
    allowed = (
        m.allowed(m.mask.new_tensor([flat], dtype=torch.int64)) if m.allowed and m.expected[flat].isfinite() else 0
    )
    return WrongElement(
        place, given, _text(m.actual[flat], m.dtype), _text(m.expected[flat], m.dtype), f"{float(allowed):.2g}"
    )


def _wrong(m: Mismatches, inputs: Mapping[str, Tensor]) -> Wrong | None:
    def flat(t: Tensor) -> Tensor:
        return computable(t).reshape(-1).to("cpu", torch.float64 if inexact(t.dtype) else torch.int64)

    if len(m.mask) > STUDIED or m.dtype.is_complex:
        return None
    at, actual, expected = m.places().cpu(), flat(m.actual), flat(m.expected)
    allowed = flat(m.allowed(slice(None))).nan_to_num(0, 0) if m.allowed else torch.zeros(len(actual))
    if inexact(m.dtype):
        allowed = allowed.maximum(ulp(expected.abs().nan_to_num(0, 0), m.dtype) / 2)
    real = {key: flat(t) for key, t in inputs.items() if not t.is_complex()}
    return Wrong(at, actual, expected, actual[at], expected[at], allowed, real, m.dtype, m.shape[-1] if m.shape else 1)


def _symptom(m: Mismatches, wrong: Wrong | None, counts: Counter[int], worst: Tensor) -> tuple[str, str]:
    """One fault looks like a factor on one sample and like an offset on the next, so those share a cause."""
    largest, at = _errors(m, worst)[0].nan_to_num(0, 0).max(0)
    for number, (_, cause, words) in enumerate(NOT_NUMBERS):
        if counts[number] == m.count:
            return cause, words
    if made := [f"{words} ({counts[n]} values)" for n, (_, _, words) in enumerate(NOT_NUMBERS) if counts[n]]:
        finite = [f"is wrong by up to {float(largest):.3g} elsewhere"] * bool(largest)
        return "not finite" if counts[0] + counts[1] else "values", ", and ".join(made + finite)
    if found := wrong and next(filter(None, (find(wrong) for find in SYMPTOMS)), None):
        return f"values{DETAIL}{found[0]}", found[1]
    return "values", f"is wrong by up to {float(largest):.3g}, at a value of {m.expected[worst[at]].item():.3g}"


def mismatch(name: str, m: Mismatches, inputs: Values) -> Stop:
    aligned, bins, odd, traces, candidates = _aligned(inputs, m.shape), 0, Counter[int](), Counter[int](), []
    for at in m.chunks():
        candidates.append(_worst(m, at))
        excess, values = _errors(m, at)[1].cpu(), bits(m.raw)[at].view(m.dtype).view(-1)
        edges = torch.tensor([*BINS, math.inf], dtype=excess.dtype)
        bins += torch.bucketize(excess, edges, right=True).bincount(minlength=len(BINS) + 2).numpy()
        odd.update({n: int(test(m.actual[at], m.expected[at]).sum()) for n, (test, _, _) in enumerate(NOT_NUMBERS)})
        traces.update({n: int(test(values, role).sum()) for n, (test, role, _) in enumerate(POISON)})
    worst = _worst(m, torch.cat(candidates).unique())
    part, where = locate(name, m.mask, m.shape, int(next(m.chunks())[0]), m.count)
    # In one byte, a wrong value may equal the poison by chance.
    needed = 1 if m.dtype.itemsize > 1 or m.dtype == torch.bool else m.count / 2
    kind, when, right_within = "mismatch", "", None
    if m.symptom:
        (cause, words), where = m.symptom, f"{m.count} of {len(m.mask)} values differ from the golden's"
        part = name
    elif (trace := next((n for n in traces if traces[n] >= needed), None)) is not None:
        kind, cause, words = POISON[trace][2]
        when = f"; that shows in {traces[trace]} of them" * (traces[trace] < m.count)
    else:
        wrong = _wrong(m, aligned)
        (cause, words), (when, right_within) = _symptom(m, wrong, odd, worst), trigger(wrong) if wrong else ("", None)
        where = f"{m.count} of {len(m.mask)} values exceed their bounds" if words.endswith("throughout") else where
    unit = "x" if m.allowed else ""
    labels = [*(f"<{edge}{unit}" for edge in BINS), f">={BINS[-1]}{unit}", NOT_FINITE]
    samples = tuple(_sample(m, flat, aligned) for flat in list(dict.fromkeys(worst.tolist()))[:SAMPLES])
    histogram = tuple(zip(labels, np.asarray(bins).tolist(), strict=True))
    evidence = Evidence(name, m.shape, m.count, samples, _heat(m), histogram, right_within)
    message = f"{part} {words} ({where}{when})"
    return Stop(Verdict("fail", kind, message, f"{name}: {cause}", ulps=m.ulps(), evidence=evidence))
