"""A failing output as a verdict: what happened, where, and the worst elements."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from opspec.judge.suspects import Suspects
from opspec.judge.what import Wrong, symptom, trigger
from opspec.judge.where import MAPPED, locate
from opspec.memory.poison import Role, holds, stems_from
from opspec.tensors import Values, bits, computable, expands_to, inexact, leaves, widened
from opspec.verdict import Evidence, Sample, Stop, Verdict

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


def _heat(suspects: Suspects) -> tuple[tuple[int, ...], ...]:
    if len(suspects.mask) > MAPPED:
        return ()
    grid = suspects.mask.view(1, -1, suspects.shape[-1] if suspects.shape else 1).float().cpu()
    size = (min(HEAT[0], grid.shape[1]), min(HEAT[1], grid.shape[2]))
    percent = torch.nn.functional.adaptive_avg_pool2d(grid, size)[0].mul_(100).ceil_().clamp_(max=100)
    return tuple(map(tuple, percent.int().tolist()))


def _evidence(name: str, suspects: Suspects, at: Tensor, inputs: Mapping[str, Tensor]) -> Evidence:
    error = (widened(suspects.got[at]) - widened(suspects.best[at])).abs()
    allowed = suspects.allowed(at) if suspects.allowed else None
    excess = (error if allowed is None else error / allowed).nan_to_num(math.inf, math.inf).cpu()
    samples = []
    for i in excess.topk(min(SAMPLES, len(at))).indices.tolist():
        place = tuple(map(int, np.unravel_index(int(at[i]), suspects.shape)))
        given = {key: _text(computable(t[place]), t.dtype) for key, t in inputs.items()}
        got, wanted = (_text(t[at[i]], suspects.dtype) for t in (suspects.got, suspects.best))
        slack = "0" if allowed is None or not suspects.best[at[i]].isfinite() else f"{float(allowed[i]):.2g}"
        samples.append(Sample(place, given, got, wanted, slack))
    unit = "" if allowed is None else "x"
    labels = [*(f"<{edge}{unit}" for edge in BINS), f">={BINS[-1]}{unit}", "NaN or inf"]
    edges = torch.tensor([*BINS, math.inf], dtype=excess.dtype)
    counts = torch.bucketize(excess, edges, right=True).bincount(minlength=len(labels)).tolist()
    histogram = tuple(zip(labels, counts, strict=True))
    return Evidence(name, suspects.shape, suspects.count, tuple(samples), _heat(suspects), histogram)


def _studied(suspects: Suspects, at: Tensor, inputs: Mapping[str, Tensor]) -> Wrong:
    row = suspects.shape[-1] if suspects.shape and suspects.shape[-1] <= STUDIED else 1
    start = int(at[0]) // row * row if len(suspects.got) > STUDIED else 0
    window = slice(start, start + STUDIED // row * row)

    def real(t: Tensor) -> Tensor:
        t = computable(t.reshape(-1)[window]).cpu()
        return (t.real + t.imag if t.is_complex() else t).double()

    got, wanted, at = real(suspects.got), real(suspects.best), at[at < window.stop].cpu() - start
    lined_up = {key: real(t) for key, t in inputs.items() if t.numel() <= MAPPED}
    return Wrong(got[at], wanted[at], at, got, wanted, lined_up, suspects.dtype.to_real(), row)


def mismatch(name: str, suspects: Suspects, inputs: Values, known: tuple[str, str] | None = None) -> Stop:
    """`known` is the symptom, where the caller has found it already."""
    at, aligned = suspects.places(STUDIED), _aligned(inputs, suspects.shape)
    part, where = locate(name, suspects.mask, suspects.shape, at, suspects.count)
    values, kind, when = bits(suspects.raw)[at].view(suspects.dtype).view(-1), "mismatch", ""
    # In one byte, a wrong value may equal the poison by chance.
    needed = 1 if suspects.dtype.itemsize > 1 or suspects.dtype == torch.bool else len(at) / 2
    traces = (found for test, role, found in POISON if int(test(values, role).sum()) >= needed)
    if known:
        cause, words = known
    elif trace := next(traces, None):
        kind, cause, words = trace
    else:
        wrong = _studied(suspects, at, aligned)
        (cause, words), when = symptom(wrong), trigger(wrong)
    message = f"{part} {words} ({where}{when})"
    evidence = _evidence(name, suspects, at, aligned)
    return Stop(Verdict("fail", kind, message, f"{name}: {cause}", ulps=suspects.ulps(), evidence=evidence))
