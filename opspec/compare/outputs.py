"""Judge all that one call gave."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from opspec.compare import auto, tolerances
from opspec.compare.auto import Comparison
from opspec.compare.diagnose.evidence import mismatch
from opspec.compare.mismatches import CHUNK, Mismatches
from opspec.compare.predicates import run_checks
from opspec.memory.poison import MANTISSA_BITS, Role, holds
from opspec.oom import may_be_oom
from opspec.oracle.oracle import Oracle
from opspec.spec.op import Output, Tolerance, Tolerances
from opspec.tensors import Values, bits, inexact, name_of
from opspec.verdict import Stop, stop

LARGE = 2**24  # elements; a larger output is not worth a further run of the golden for its resolution
COARSE = 0.25  # a resolution at which it is in doubt whether zeros would fail


@dataclass(slots=True)
class Counts:
    """What the passing calls of a case add up to."""

    measures: bool = False  # whether to find each output's resolution
    resolutions: dict[str, float] = field(default_factory=dict)  # the finest so far; infinite if zeros would pass
    checks_reject_zeros: bool = False
    judged: int = 0
    unjudged: int = 0
    ulps: float | None = None
    notes: dict[str, None] = field(default_factory=dict)


def compare_outputs(
    actual: Mapping[str, Tensor],
    oracle: Oracle,
    settings: Mapping[str, Output],
    default: Tolerances,
    scope: Callable[[], Mapping[str, Any]],
    counts: Counts,
) -> None:
    """Raise the first failure, or add to the counts."""
    reference = oracle.reference
    for name, expected in reference.expected.items():
        same_form(name, actual[name], expected.shape, oracle.dtypes[name])
    for name, expected in reference.expected.items():
        output = settings.get(name)
        if output is None or output.check is None:
            _compare(name, actual[name], expected, oracle, tolerance_of(output, default, actual[name].dtype), counts)
    for name, output in settings.items():
        if output.check and name in actual:
            _written(name, actual[name], oracle)
            golden = {key: t.to(oracle.dtypes[key]) for key, t in (reference.native or reference.expected).items()}
            run_checks(name, output.check, scope(), actual, golden)
            if (
                counts.measures
                and golden
                and all(key in settings and settings[key].check is not None for key in golden)
            ):
                _check_zeros(name, output.check, scope(), golden, counts)
            counts.judged += actual[name].numel()
        elif output.check == () and name in actual:
            counts.unjudged += actual[name].numel()
    for note in reference.notes:
        counts.notes[note] = None


def _check_zeros(
    name: str, checks: tuple[str, ...], scope: Values, golden: Mapping[str, Tensor], counts: Counts
) -> None:
    """With nothing compared, the checks alone must tell zeros from the golden's result."""
    if counts.checks_reject_zeros or not any(bits(t).any() for t in golden.values()):
        return
    try:
        run_checks(name, checks, scope, {key: torch.zeros_like(t) for key, t in golden.items()}, golden)
        counts.resolutions[name] = math.inf
    except Stop:
        counts.checks_reject_zeros = True
        counts.resolutions.clear()


def tolerance_of(output: Output | None, default: Tolerances, dtype: torch.dtype) -> Tolerance:
    table = output.tolerance if output and output.tolerance else default
    return table.get(name_of(dtype), table["default"])


def same_form(name: str, actual: Tensor, shape: tuple[int, ...], dtype: torch.dtype, source: str = "golden") -> None:
    if actual.shape != shape:
        cause = "rank" if actual.ndim != len(shape) else "size"
        raise stop("shape", f"{name} has shape {list(actual.shape)}, where the {source} gives {list(shape)}", cause)
    if actual.dtype != dtype:
        raise stop("dtype", f"{name} is {name_of(actual.dtype)}, where the {source} gives {name_of(dtype)}", name)


def _written(name: str, actual: Tensor, oracle: Oracle) -> None:
    """Poison is a NaN, so it would pass for the golden's NaN, and where nothing is judged."""
    if actual.dtype.to_real() not in MANTISSA_BITS:
        return
    parts = actual.reshape(-1).split(16 * CHUNK)
    if any(holds(part, Role.BLANK).any() for part in parts):
        mismatches = Mismatches(actual, oracle.reference.expected.get(name, actual))
        mismatches.mask = holds(mismatches.raw, Role.BLANK)
        mismatches.count = int(mismatches.mask.count_nonzero())
        raise mismatch(name, mismatches, oracle.reference.values)


def _compare(name: str, actual: Tensor, expected: Tensor, oracle: Oracle, tolerance: Tolerance, counts: Counts) -> None:
    counts.judged += actual.numel()
    floating, boolean = inexact(actual.dtype), actual.dtype == torch.bool
    pair = (bits(actual), bits(expected)) if boolean else (actual, expected)
    if not floating and actual.dtype == expected.dtype and torch.equal(*pair):
        return
    _written(name, actual, oracle)
    left = Mismatches(bits(actual) != 0 if boolean else actual, expected)
    comparison = Comparison(left, name, oracle, tolerance)
    resolution = tolerances.apply(comparison)
    if boolean:  # any byte but 0 is true, and so would poison be
        left.raw = actual.reshape(-1)
        left.mask |= holds(left.raw, Role.BLANK)
        left.count = int(left.mask.count_nonzero())
    if left.count:
        raise mismatch(name, left, oracle.reference.values)
    if floating:
        counts.ulps = max(counts.ulps or 0.0, left.ulps() or 0.0)
        if counts.measures and counts.resolutions.get(name, math.inf) > COARSE:
            _measure(comparison, resolution, counts)
    counts.unjudged += left.unjudged
    counts.judged -= left.unjudged
    counts.notes.update(dict.fromkeys(left.notes))


def _measure(c: Comparison, resolution: float | None, counts: Counts) -> None:
    left = c.left
    if len(left.mask) > LARGE or c.oracle.reference.giant:
        return
    try:
        resolution = auto.resolution(c) if c.tolerance.form == "auto" else resolution
        if resolution and resolution > COARSE:
            zeros = Mismatches(torch.zeros_like(left.raw).view(left.shape), left.expected)
            # So far below the bound, the golden is zero but for its own rounding in float64.
            if not zeros.count or resolution > 2**24:
                return
            tolerances.apply(replace(c, left=zeros))
            resolution = min(resolution, 1.0) if zeros.count else math.inf
    except (Exception, Stop) as error:
        if not may_be_oom(error):
            raise
        return  # the output has passed, and lacks only this figure
    if resolution:
        counts.resolutions[c.name] = min(resolution, counts.resolutions.get(c.name, math.inf))
