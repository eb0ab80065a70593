"""A failing output as a verdict: what happened, where, and the worst elements."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from opspec.compare.diagnose.location import MAPPED, locate
from opspec.compare.diagnose.symptoms import Wrong, symptom, trigger
from opspec.compare.mismatches import Mismatches
from opspec.memory.poison import Role, holds, stems_from
from opspec.tensors import Values, bits, computable, expands_to, inexact, leaves, widened
from opspec.verdict import NOT_FINITE, Evidence, Stop, Verdict, WrongElement

STUDIED = 2**14  # elements, from the first wrong row on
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


def _evidence(name: str, mismatches: Mismatches, at: Tensor, inputs: Mapping[str, Tensor]) -> Evidence:
    error = (widened(mismatches.actual[at]) - widened(mismatches.expected[at])).abs()
    allowed = mismatches.allowed(at) if mismatches.allowed else None
    excess = (error if allowed is None else error / allowed).nan_to_num(math.inf, math.inf).cpu()
    samples = []
    for i in excess.topk(min(SAMPLES, len(at))).indices.tolist():
        place = tuple(map(int, np.unravel_index(int(at[i]), mismatches.shape)))
        given = {key: _text(computable(t[place]), t.dtype) for key, t in inputs.items()}
        actual, expected = (_text(t[at[i]], mismatches.dtype) for t in (mismatches.actual, mismatches.expected))
        slack = "0" if allowed is None or not mismatches.expected[at[i]].isfinite() else f"{float(allowed[i]):.2g}"
        samples.append(WrongElement(place, given, actual, expected, slack))
    unit = "" if allowed is None else "x"
    labels = [*(f"<{edge}{unit}" for edge in BINS), f">={BINS[-1]}{unit}", NOT_FINITE]
    edges = torch.tensor([*BINS, math.inf], dtype=excess.dtype)
    counts = torch.bucketize(excess, edges, right=True).bincount(minlength=len(labels)).tolist()
    histogram = tuple(zip(labels, counts, strict=True))
    return Evidence(name, mismatches.shape, mismatches.count, tuple(samples), _heat(mismatches), histogram)


def _studied(mismatches: Mismatches, at: Tensor, inputs: Mapping[str, Tensor]) -> Wrong:
    row = mismatches.shape[-1] if mismatches.shape and mismatches.shape[-1] <= STUDIED else 1
    start = int(at[0]) // row * row if len(mismatches.actual) > STUDIED else 0
    window = slice(start, start + STUDIED // row * row)

    def real(t: Tensor) -> Tensor:
        t = computable(t.reshape(-1)[window]).cpu()
        return (t.real + t.imag if t.is_complex() else t).double()

    actual, expected, at = real(mismatches.actual), real(mismatches.expected), at[at < window.stop].cpu() - start
    lined_up = {key: real(t) for key, t in inputs.items() if t.numel() <= MAPPED}
    return Wrong(actual[at], expected[at], at, actual, expected, lined_up, mismatches.dtype.to_real(), row)


def mismatch(name: str, mismatches: Mismatches, inputs: Values) -> Stop:
    at, aligned = mismatches.places(STUDIED), _aligned(inputs, mismatches.shape)
    part, where = locate(name, mismatches.mask, mismatches.shape, at, mismatches.count)
    values, kind, when = bits(mismatches.raw)[at].view(mismatches.dtype).view(-1), "mismatch", ""
    # In one byte, a wrong value may equal the poison by chance.
    needed = 1 if mismatches.dtype.itemsize > 1 or mismatches.dtype == torch.bool else len(at) / 2
    traces = (found for test, role, found in POISON if int(test(values, role).sum()) >= needed)
    if mismatches.symptom:
        cause, words = mismatches.symptom
    elif trace := next(traces, None):
        kind, cause, words = trace
    else:
        wrong = _studied(mismatches, at, aligned)
        (cause, words), when = symptom(wrong), trigger(wrong)
    message = f"{part} {words} ({where}{when})"
    evidence = _evidence(name, mismatches, at, aligned)
    return Stop(Verdict("fail", kind, message, f"{name}: {cause}", ulps=mismatches.ulps(), evidence=evidence))
