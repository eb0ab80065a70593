"""Judge all that one call gave."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from opspec.compare import auto, tolerances
from opspec.compare.auto import Comparison
from opspec.compare.defined import NO_MASKS, Masks, fitted, zeroed
from opspec.compare.diagnose.evidence import mismatch
from opspec.compare.mismatches import CHUNK, Mismatches
from opspec.compare.predicates import run_checks
from opspec.compare.quantised import Quantised
from opspec.compare.settings import Settings, declared, is_compared, is_only_checked, is_part_of_value, tolerance_of
from opspec.containers import Values
from opspec.memory.poison import MANTISSA_BITS, Role, holds
from opspec.oom import may_be_oom
from opspec.oracle.oracle import Oracle
from opspec.spec.op import Tolerance, Tolerances
from opspec.tensors import bits, inexact, name_of, widened
from opspec.verdict import Stop, stop

LARGE = 2**24  # elements; a larger output is not worth a further run of the golden for its resolution
COARSE = 0.25  # a resolution at which it is in doubt whether zeros would fail
NOISE = 2**24  # a resolution at which the golden itself says nothing
GLANCE = 2**16  # elements


@dataclass(slots=True)
class Counts:
    """What the passing calls of a case add up to."""

    measures: bool = False  # whether to find each output's resolution
    resolutions: dict[str, float] = field(default_factory=dict)  # the finest so far; infinite if zeros would pass
    checks_reject_zeros: bool = False
    far_from_zeros: set[str] = field(default_factory=set)  # outputs that have no resolution, but are told from zeros
    judged: int = 0
    unjudged: int = 0
    ulps: float | None = None
    notes: dict[str, None] = field(default_factory=dict)

    def leave_out(self, defined: Tensor | None) -> None:
        """The undefined elements of an output that was counted as judged."""
        if defined is not None:
            undefined = defined.numel() - int(defined.count_nonzero())
            self.judged, self.unjudged = self.judged - undefined, self.unjudged + undefined

    def tell_zeros(self, name: str, told: bool) -> None:
        """One sample that tells an output from zeros is enough for the case."""
        if told:
            self.far_from_zeros.add(name)
        if name not in self.far_from_zeros:
            self.resolutions.setdefault(name, math.inf)
        elif self.resolutions.get(name) == math.inf:
            del self.resolutions[name]


def compare_outputs(
    actual: Mapping[str, Tensor],
    oracle: Oracle,
    settings: Settings,
    default: Tolerances,
    scope: Callable[[], Mapping[str, Any]],
    counts: Counts,
    defined: Masks = NO_MASKS,
) -> None:
    """Raise the first failure, or add to the counts. With masks, the oracle's golden must give zeros outside them."""
    actual, defined = owed(actual, oracle, defined)
    for name in oracle.reference.expected:
        if not settings or is_compared(name, settings):
            tolerance = tolerance_of(name, settings, default, actual[name].dtype)
            compare_output(name, actual[name], oracle, tolerance, counts)
            if name in defined:
                counts.leave_out(defined[name])
    if settings:
        for name in (name for name, output in settings.items() if output.stands_for and name in actual):
            _compare_value(quantised(name, oracle, settings, default, scope), actual, counts)
            counts.leave_out(defined.get(name))
        check_outputs(actual, oracle, settings, scope, counts, defined)
    for note in oracle.reference.notes:
        counts.notes[note] = None


def owed(actual: Mapping[str, Tensor], oracle: Oracle, defined: Masks) -> tuple[Mapping[str, Tensor], Masks]:
    """The outputs, if they have the golden's form, with zeros where they are undefined; and each one's mask."""
    for name, expected in oracle.reference.expected.items():
        same_form(name, actual[name], expected.shape, oracle.dtypes[name])
    return (zeroed(actual, defined), fitted(defined, actual)) if defined else (actual, defined)


def check_outputs(
    actual: Mapping[str, Tensor],
    oracle: Oracle,
    settings: Settings,
    scope: Callable[[], Mapping[str, Any]],
    counts: Counts,
    defined: Masks,
) -> None:
    reference = oracle.reference
    for name, output in settings.items():
        if output.check is None and output.compare is not False:
            continue
        own = [key for key in actual if declared(key) == name]
        if output.check and own:
            for key in own:
                check_written(key, actual[key], oracle)
            golden = {key: t.to(oracle.dtypes[key]) for key, t in (reference.native or reference.expected).items()}
            checked = partial(run_checks, name, output.check, scope(), golden=golden, defined=defined.get(name))
            checked(actual)
            if counts.measures and golden and all(is_only_checked(key, settings) for key in golden):
                _check_zeros(name, checked, golden, counts)
        for key in own:
            if output.stands_for or (key in reference.expected and is_compared(key, settings)):
                continue
            if output.check:
                counts.judged += actual[key].numel()
                counts.leave_out(defined.get(key))
            elif not is_part_of_value(key, settings):
                counts.unjudged += actual[key].numel()


def _check_zeros(name: str, checked: Callable[[Values], None], golden: Mapping[str, Tensor], counts: Counts) -> None:
    """With nothing compared, the checks alone must tell zeros from the golden's result."""
    if counts.checks_reject_zeros or not any(bits(t).any() for t in golden.values()):
        return
    try:
        checked({key: torch.zeros_like(t) for key, t in golden.items()})
        counts.resolutions[name] = math.inf
    except Stop:
        counts.checks_reject_zeros = True
        counts.resolutions.clear()


def quantised(
    name: str, oracle: Oracle, settings: Settings, default: Tolerances, scope: Callable[[], Mapping[str, Any]]
) -> Quantised:
    source, tolerance = str(settings[name].stands_for), tolerance_of(name, settings, default, oracle.dtypes[name])
    key = "stands for", name, tolerance
    return oracle.reference.once(key, lambda: Quantised(name, source, oracle, tolerance, scope()))


def _compare_value(expected: Quantised, actual: Mapping[str, Tensor], counts: Counts) -> None:
    name, golden = expected.name, expected.golden
    for part in expected.parts:
        check_written(part, actual[part], expected.oracle)
    unjudged = expected.judge(actual) * actual[name].numel() // max(golden.numel(), 1)  # several may share a byte
    counts.judged += actual[name].numel() - unjudged
    counts.unjudged += unjudged
    if counts.measures and name not in counts.far_from_zeros and golden.nan_to_num(0, 0, 0).any():
        near = _is_near(expected.value(actual).flatten(), golden.flatten())
        counts.tell_zeros(name, near or bool((golden.abs() > expected.allowed).any()))


def same_form(name: str, actual: Tensor, shape: tuple[int, ...], dtype: torch.dtype, source: str = "golden") -> None:
    if actual.shape != shape:
        cause = "rank" if actual.ndim != len(shape) else "size"
        raise stop("shape", f"{name} has shape {list(actual.shape)}, where the {source} gives {list(shape)}", cause)
    if actual.dtype != dtype:
        raise stop("dtype", f"{name} is {name_of(actual.dtype)}, where the {source} gives {name_of(dtype)}", name)


def check_written(name: str, actual: Tensor, oracle: Oracle) -> None:
    """Poison is a NaN or true, so it would pass for the golden's, and where nothing is judged."""
    if actual.dtype.to_real() not in (*MANTISSA_BITS, torch.bool):
        return
    parts = actual.reshape(-1).split(16 * CHUNK)
    if any(holds(part, Role.BLANK).any() for part in parts):
        mismatches = Mismatches(actual, oracle.reference.expected.get(name, actual))
        mismatches.mark(holds(mismatches.raw, Role.BLANK))
        raise mismatch(name, mismatches, oracle.reference.values)


def compare_output(name: str, actual: Tensor, oracle: Oracle, tolerance: Tolerance, counts: Counts) -> None:
    counts.judged += actual.numel()
    expected = oracle.reference.expected[name]
    floating, boolean = inexact(actual.dtype), actual.dtype == torch.bool
    pair = (bits(actual), bits(expected)) if boolean else (actual, expected)
    if not floating and actual.dtype == expected.dtype and torch.equal(*pair):
        return
    left = Mismatches(bits(actual) != 0 if boolean else actual, expected)  # any byte but 0 is true
    if boolean or not left.finite:
        check_written(name, actual, oracle)
    comparison = Comparison(left, name, oracle, tolerance)
    resolution = tolerances.apply(comparison)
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
    """Find the output's resolution, or at least that it has no pass which zeros would get too."""
    left = c.left
    near = partial(_is_near, left.actual, left.expected)
    try:
        if c.tolerance.form == "auto" and not ((left.size > LARGE or c.oracle.reference.giant) and near()):
            resolution = auto.resolution(c)
        if resolution > COARSE if resolution else not near():
            zeros = Mismatches(torch.zeros_like(left.raw).view(left.shape), left.expected)
            # So far below the bound of `auto`, the golden is zero but for its own rounding in float64.
            if not zeros.count or ((resolution or 0) > NOISE and (auto.resolution(c) or 0) > NOISE):
                return
            tolerances.apply(replace(c, left=zeros))
            if not zeros.count:
                return counts.tell_zeros(c.name, False)
    except (Exception, Stop) as error:
        if not (may_be_oom(error) and near()):
            raise
        resolution = None  # the output has passed, and lacks only this figure
    if resolution:
        counts.resolutions[c.name] = min(resolution, 1.0, counts.resolutions.get(c.name, math.inf))
    elif any(part.any() for part in left.expected.split(CHUNK)):
        counts.tell_zeros(c.name, True)


def _is_near(actual: Tensor, expected: Tensor) -> bool:
    """Whether most of the first non-zero values are plainly the golden's, however wide the tolerance may be."""
    for start in range(0, len(expected), GLANCE):
        one, other = (widened(t[start : start + GLANCE]) for t in (actual, expected))
        if count := int((used := other.isfinite() & (other != 0)).sum()):
            return 2 * int((used & ((one - other).abs() <= COARSE * other.abs())).sum()) > count
    return True
