"""Judge all that one call gave."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from opspec.judge import tolerances
from opspec.judge.checks import run_checks
from opspec.judge.explain import mismatch
from opspec.judge.rounding import one_sided, wrong_zeros
from opspec.judge.suspects import CHUNK, Suspects
from opspec.memory.poison import MANTISSA_BITS, Role, holds
from opspec.oracle.oracle import Oracle
from opspec.spec.model import Output, Tolerance, Tolerances
from opspec.tensors import inexact, name_of, same
from opspec.verdict import stop


@dataclass(slots=True)
class Tally:
    """What the passing calls of a case add up to."""

    judged: int = 0
    unjudged: int = 0
    ulps: float | None = None
    notes: dict[str, None] = field(default_factory=dict)


def judge(
    got: Mapping[str, Tensor],
    oracle: Oracle,
    settings: Mapping[str, Output],
    default: Tolerances,
    scope: Callable[[], Mapping[str, Any]],
    tally: Tally,
) -> None:
    """Raise the first failure, or add to the tally."""
    reference = oracle.reference
    for name, best in reference.best.items():
        same_form(name, got[name], best.shape, oracle.dtypes[name])
    for name, best in reference.best.items():
        output = settings.get(name)
        if output is None or output.check is None:
            _compare(name, got[name], best, oracle, tolerance_of(output, default, got[name].dtype), tally)
    for name, output in settings.items():
        if output.check and name in got:
            _written(name, got[name], oracle)
            golden = {key: t.to(oracle.dtypes[key]) for key, t in (reference.own or reference.best).items()}
            run_checks(name, output.check, scope(), got, golden)
            tally.judged += got[name].numel()
        elif output.check == () and name in got:
            tally.unjudged += got[name].numel()
    for note in reference.notes:
        tally.notes[note] = None


def tolerance_of(output: Output | None, default: Tolerances, dtype: torch.dtype) -> Tolerance:
    table = output.tolerance if output and output.tolerance else default
    return table.get(name_of(dtype), table["default"])


def same_form(name: str, got: Tensor, shape: tuple[int, ...], dtype: torch.dtype, source: str = "golden") -> None:
    if got.shape != shape:
        cause = "rank" if got.ndim != len(shape) else "size"
        raise stop("shape", f"{name} has shape {list(got.shape)}, where the {source} gives {list(shape)}", cause)
    if got.dtype != dtype:
        raise stop("dtype", f"{name} is {name_of(got.dtype)}, where the {source} gives {name_of(dtype)}", name)


def _written(name: str, got: Tensor, oracle: Oracle) -> None:
    """Poison is a NaN, so it would pass for the golden's NaN, and where nothing is judged."""
    if got.dtype.to_real() not in MANTISSA_BITS:
        return
    parts = got.reshape(-1).split(16 * CHUNK)
    if any(holds(part, Role.BLANK).any() for part in parts):
        suspects = Suspects(got, oracle.reference.best.get(name, got))
        suspects.mask = holds(suspects.raw, Role.BLANK)
        suspects.count = int(suspects.mask.count_nonzero())
        raise mismatch(name, suspects, oracle.reference.values)


def _compare(name: str, got: Tensor, best: Tensor, oracle: Oracle, tolerance: Tolerance, tally: Tally) -> None:
    floating = inexact(got.dtype)
    if got.dtype == torch.bool:  # any byte but 0 is true, and so would poison be
        if not torch.equal(got.view(torch.uint8), best.view(torch.uint8)):
            _compare_booleans(name, got, best, oracle, tolerance)
    elif floating or got.dtype != best.dtype or not torch.equal(got, best):
        _written(name, got, oracle)
        suspects = Suspects(got, best)
        tolerances.apply(suspects, name, oracle, tolerance)
        if suspects.count:
            raise mismatch(name, suspects, oracle.reference.values)
        if floating:
            _beyond_bounds(name, suspects, oracle, tolerance)
            tally.ulps = max(tally.ulps or 0.0, suspects.ulps() or 0.0)
        tally.unjudged += suspects.unjudged
        tally.judged -= suspects.unjudged
        tally.notes.update(dict.fromkeys(suspects.notes))
    tally.judged += got.numel()


def _compare_booleans(name: str, got: Tensor, best: Tensor, oracle: Oracle, tolerance: Tolerance) -> None:
    suspects = Suspects(got.view(torch.uint8) != 0, best)
    tolerances.apply(suspects, name, oracle, tolerance)
    suspects.raw = got.reshape(-1)
    suspects.mask |= holds(suspects.raw, Role.BLANK)
    suspects.count = int(suspects.mask.count_nonzero())
    if suspects.count:
        raise mismatch(name, suspects, oracle.reference.values)


def _beyond_bounds(name: str, suspects: Suspects, oracle: Oracle, tolerance: Tolerance) -> None:
    known = None
    own = oracle.reference.own.get(name)
    if tolerance.form == "auto" and (side := one_sided(suspects)):
        if own is None or not same(suspects.got.float(), own.reshape(-1).float()).all():
            known = "truncated", f"is rounded {side}, not to the nearest value"
            suspects = Suspects(suspects.raw.view(suspects.shape), suspects.best)
    elif tolerance.signed_zero and (zeros := wrong_zeros(suspects)).any():
        known = "signed zero", "has zeros of the wrong sign"
        suspects.mask, suspects.count = zeros, int(zeros.sum())
    if known:
        raise mismatch(name, suspects, oracle.reference.values, known)
