"""Judge all that one call gave."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from opspec.compare import tolerances
from opspec.compare.bias import one_sided, wrong_zeros
from opspec.compare.diagnose.evidence import mismatch
from opspec.compare.mismatches import CHUNK, Mismatches
from opspec.compare.predicates import run_checks
from opspec.memory.poison import MANTISSA_BITS, Role, holds
from opspec.oracle.oracle import Oracle
from opspec.spec.op import Output, Tolerance, Tolerances
from opspec.tensors import inexact, name_of, same
from opspec.verdict import stop


@dataclass(slots=True)
class Counts:
    """What the passing calls of a case add up to."""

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
            counts.judged += actual[name].numel()
        elif output.check == () and name in actual:
            counts.unjudged += actual[name].numel()
    for note in reference.notes:
        counts.notes[note] = None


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
    floating = inexact(actual.dtype)
    if actual.dtype == torch.bool:  # any byte but 0 is true, and so would poison be
        if not torch.equal(actual.view(torch.uint8), expected.view(torch.uint8)):
            _compare_booleans(name, actual, expected, oracle, tolerance)
    elif floating or actual.dtype != expected.dtype or not torch.equal(actual, expected):
        _written(name, actual, oracle)
        mismatches = Mismatches(actual, expected)
        tolerances.apply(mismatches, name, oracle, tolerance)
        if mismatches.count:
            raise mismatch(name, mismatches, oracle.reference.values)
        if floating:
            _beyond_bounds(name, mismatches, oracle, tolerance)
            counts.ulps = max(counts.ulps or 0.0, mismatches.ulps() or 0.0)
        counts.unjudged += mismatches.unjudged
        counts.judged -= mismatches.unjudged
        counts.notes.update(dict.fromkeys(mismatches.notes))
    counts.judged += actual.numel()


def _compare_booleans(name: str, actual: Tensor, expected: Tensor, oracle: Oracle, tolerance: Tolerance) -> None:
    mismatches = Mismatches(actual.view(torch.uint8) != 0, expected)
    tolerances.apply(mismatches, name, oracle, tolerance)
    mismatches.raw = actual.reshape(-1)
    mismatches.mask |= holds(mismatches.raw, Role.BLANK)
    mismatches.count = int(mismatches.mask.count_nonzero())
    if mismatches.count:
        raise mismatch(name, mismatches, oracle.reference.values)


def _beyond_bounds(name: str, mismatches: Mismatches, oracle: Oracle, tolerance: Tolerance) -> None:
    known = None
    own = oracle.reference.native.get(name)
    if tolerance.form == "auto" and (side := one_sided(mismatches)):
        if own is None or not same(mismatches.actual.float(), own.reshape(-1).float()).all():
            known = "truncated", f"is rounded {side}, not to the nearest value"
            mismatches = Mismatches(mismatches.raw.view(mismatches.shape), mismatches.expected)
    elif tolerance.signed_zero and (zeros := wrong_zeros(mismatches)).any():
        known = "signed zero", "has zeros of the wrong sign"
        mismatches.mask, mismatches.count = zeros, int(zeros.sum())
    if known:
        raise mismatch(name, mismatches, oracle.reference.values, known)
