"""Judge a random kernel's draws against the golden's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from opspec.compare.distributions import real_numbers, studied_places
from opspec.compare.outputs import Counts, check_outputs, check_written, compare_output, owed
from opspec.compare.settings import Settings, declared, is_compared, tolerance_of
from opspec.compare.standalone import close
from opspec.containers import Values
from opspec.execute.golden_draws import Draw, GoldenDraws, equal, golden_draws, stacked
from opspec.execute.loading import for_checks
from opspec.execute.samples import Sample
from opspec.execute.seeds import with_seed
from opspec.oracle.reference import Reference, run_golden
from opspec.plan.case import Workload
from opspec.spec.op import Tolerances
from opspec.tensors import inexact, parts
from opspec.verdict import Stop, skip, stop

REPEATED = 4  # calls that are made again with the same seed
# Of an output that the golden never varied. The golden has two calls for each of the kernel's, so the chance that this
# many rare results all fall to the kernel is below 3^-24.
MOST_WRONG = 24


def redrawn(sample: Sample, values: Values) -> Sample:
    """The sample with the golden's result for the values of one draw."""
    golden, precision = sample.oracle.reference.golden, sample.oracle.reference.precision
    reference = Reference(golden, values, None if precision else run_golden(golden, values, None), promote=False)
    return sample._replace(values=values, oracle=replace(sample.oracle, reference=reference))


def judge_draws(
    draw: Draw,
    workload: Workload,
    sample: Sample,
    settings: Settings,
    default: Tolerances,
    scope: Callable[[], Mapping[str, Any]],
    counts: Counts,
    golden: GoldenDraws | None = None,
) -> None:
    """Raise the first failure, or add to the counts."""
    golden, oracle = golden or golden_draws(workload, sample, settings), sample.oracle
    check = for_checks(check_outputs, workload.op)
    summaries, first, wrong = [], [], Counter[str]()

    def defined_draw(values: Values) -> Mapping[str, Tensor]:
        return owed(draw(values), oracle, sample.defined)[0]

    for number, seed in enumerate(golden.seeds[: golden.calls]):
        actual, defined = owed(draw(values := with_seed(sample.values, seed)), oracle, sample.defined)
        first += [actual] * (number < REPEATED)
        for name in golden.names:
            check_written(name, actual[name], oracle)
            if name in golden.steady and (wrong[name] or not number or not equal(actual[name], first[0][name])):
                tolerance = tolerance_of(name, settings, default, actual[name].dtype)
                try:
                    compare_output(name, actual[name], oracle, tolerance, Counts() if number else counts)
                except Stop as stopped:
                    wrong[name] += 1
                    if wrong[name] == MOST_WRONG or stopped.verdict.kind != "mismatch":
                        raise
        check(actual, oracle, settings, scope, Counts() if number else counts, defined)
        summaries.append(golden.summary(actual, values, defined_draw))
    for seed, earlier in zip(golden.seeds, first, strict=False):
        again = defined_draw(with_seed(sample.values, seed))
        for name in (name for name in earlier if is_owed(name, settings) and not repeats(again[name], earlier[name])):
            raise stop("unstable", f"the same seed gave another {name}: does the kernel have a generator of its own?")
    allowed, kernel = golden.allowed(settings, default), stacked(summaries)
    if found := golden.difference(kernel, allowed):
        if golden.is_unsettled(allowed):
            raise skip("rounding changes the golden's own distribution, as with a tie at a cut-off or an overflow")
        cause, words = found
        raise stop("mismatch", f"{words} ({golden.calls} calls)", cause)
    if golden.leaves_doubt(kernel, allowed):
        golden.more = golden.more or GoldenDraws(workload, sample, golden.names, golden.most_calls)
        judge_draws(draw, workload, sample, settings, default, scope, Counts(), golden.more)
    for name, count in wrong.items():
        raise skip(f"the golden's {name} never varied, and the kernel's did in {count} calls: that may be chance")
    for name in golden.names:
        counts.leave_out(defined.get(name) if name in golden.steady else None)
        if name in allowed:
            _count(name, golden, allowed[name], defined.get(name), counts)
    counts.notes.update(dict.fromkeys(oracle.reference.notes))


def is_owed(name: str, settings: Settings) -> bool:
    return is_compared(name, settings) or bool(settings[declared(name)].check)


def repeats(one: Tensor, other: Tensor) -> bool:
    """A kernel may sum in another order each time. A dump copies this."""
    if one.shape != other.shape or not (one.numel() and inexact(one.dtype)):
        return one.shape == other.shape and torch.equal(one, other)
    size = float(real_numbers(other).double().abs().nan_to_num(0, 0).max())
    return bool(close(one, other, 0.0, size * max(2.0**-14, 4 * torch.finfo(one.dtype).eps)).all())


def _count(name: str, golden: GoldenDraws, allowed: Tensor, defined: Tensor | None, counts: Counts) -> None:
    expected, judged = golden.reference.expected[name], allowed.isfinite()
    per_element = 1 + expected.is_complex()
    if defined is not None:
        judged &= defined.flatten().repeat_interleave(per_element).cpu()[studied_places(parts(expected).numel())]
    count = int(judged.sum()) // per_element
    counts.judged, counts.unjudged = counts.judged + count, counts.unjudged + expected.numel() - count
    if counts.measures and name not in counts.far_from_zeros and golden.pilot[name][:, judged].any():
        zeros = {name: torch.zeros_like(golden.pilot[name])}
        counts.tell_zeros(name, bool(golden.difference(zeros, {name: allowed})))
