"""A random op: the golden's draws for one sample, and the judging of a kernel's against them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from opspec.compare.distributions import Draws, first_difference, real_numbers, studied_places, summary_of_call
from opspec.compare.outputs import Counts, check_outputs, check_written, compare_output, owed
from opspec.compare.settings import Settings, declared, is_compared, rounding_of, tolerance_of
from opspec.compare.standalone import close
from opspec.execute.invocation import UPSTREAM, WEIGHT, for_checks
from opspec.execute.samples import Sample
from opspec.execute.seeds import SEED, next_seeds, with_seed
from opspec.inputs.sample_specs import FIRST
from opspec.oracle.reference import Outputs, Reference, run_golden
from opspec.plan.case import Workload
from opspec.spec.op import Tolerances
from opspec.spec.schema.randomness import FEWEST_CALLS
from opspec.tensors import Values, computable, inexact, leaves, parts, same
from opspec.verdict import Stop, skip, stop

USUAL_ELEMENTS, USUAL_CALLS = 2**19, 512  # the most of each that one sample gets, unless the spec says
REPEATED = 4  # calls that are made again with the same seed
# Of an output that the golden never varied. The golden has two calls for each of the kernel's, so the chance that this
# many rare results all fall to the kernel is below 3^-24.
MOST_WRONG = 24
NUDGES, NUDGE = 8, 2.0**-20
LINK = 0.02  # the least allowance for how a gradient follows the forward's result, relative to their sizes
Draw = Callable[[Values], Mapping[str, Tensor]]  # calls the kernel on these values


def factors_of(values: Values, names: Iterable[str]) -> dict[str, str]:
    """For each result, the name of its upstream gradient among the values; for each gradient, that of its input."""
    tensors = {key for key, t in leaves(values) if t.layout == torch.strided}
    choices = {name: (UPSTREAM + name, name[:-5] * name.endswith(".grad"), WEIGHT + name[:-5]) for name in names}
    return {name: key for name, keys in choices.items() for key in keys if key in tensors}


class GoldenDraws:
    def __init__(self, workload: Workload, sample: Sample, names: list[str]) -> None:
        """`names` are the outputs that are compared."""
        self.oracle, self.reference, self.names = sample.oracle, sample.oracle.reference, names
        expected, tensors = self.reference.expected, dict(leaves(self.reference.values))
        largest = max((expected[name].numel() for name in names), default=USUAL_ELEMENTS)
        plain = sample.sample_spec.number == FIRST.number and not (workload.values or workload.layout)
        usual = min(USUAL_ELEMENTS // max(largest, 1), USUAL_CALLS) if plain else 0
        self.calls = workload.op.calls or max(usual, FEWEST_CALLS)
        self.seeds = next_seeds(sample.values[SEED], 3 * self.calls)  # the kernel's, the golden's and the pilot's
        self.factors = {name: tensors[key] for name, key in factors_of(self.reference.values, names).items()}
        self.steady = set(names)  # the outputs that were the same in every call
        self.golden = self.drawn(self.reference.values, self.seeds[self.calls : 2 * self.calls])
        self.pilot = self.drawn(self.reference.values, self.seeds[2 * self.calls :])
        self.shapes = {name: tuple(parts(expected[name]).shape) for name in names}

    def summary(self, outputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return summary_of_call({name: outputs[name].to(self.oracle.dtypes[name]) for name in self.names}, self.factors)

    def _outputs(self, values: Values, seed: int) -> Outputs:
        if (outputs := self.reference.attempt(with_seed(values, seed), self.reference.precision)) is None:
            raise stop("golden", "with another seed, the golden fails or gives other shapes")
        return outputs

    def drawn(self, values: Values, seeds: list[int]) -> Draws:
        summaries, expected = [], self.reference.expected
        for seed in seeds if self.names else ():
            outputs = self._outputs(values, seed)
            if values is self.reference.values:
                self.steady = {n for n in self.steady if same(computable(outputs[n]), computable(expected[n])).all()}
            summaries.append(self.summary(outputs))
        return stacked(summaries)

    def nudged(self, by: float, seed: int) -> Values:
        """The inputs, each made larger or smaller by this share."""
        generator = torch.Generator().manual_seed(seed)
        return self.reference.changed(
            lambda t: t * (1 + by * (2.0 * torch.randint(2, t.shape, generator=generator).to(t) - 1))
        )

    def moved(self, rtol: float) -> Draws:
        """How far each element moves, with the same seed, when the inputs are off by `rtol`."""

        def find() -> Draws:
            seeds = self.seeds[2 * self.calls :][:NUDGES]
            try:
                nudged = stacked([self.summary(self._outputs(self.nudged(rtol / 4, each), each)) for each in seeds])
            except Stop:  # the nudge has left the op's domain
                return {}
            # Not the largest, since a nudge now and then changes which value is drawn.
            moves = {name: (t - self.pilot[name][:NUDGES]).abs().nan_to_num(math.inf) for name, t in nudged.items()}
            return {name: 4 * t.kthvalue(NUDGES - 2, 0).values for name, t in moves.items()}

        return self.reference.once(("moved", rtol), find)

    def allowed(self, settings: Settings, default: Tolerances) -> Draws:
        """The rounding error of each element of the outputs that vary; infinite where it is not judged."""
        found, inputs = {}, [t.dtype for t in self.reference.floats]
        for key, pilot in self.pilot.items():
            name = key.removesuffix(":forward")
            if name in self.steady or not pilot.numel():
                continue
            dtype = self.oracle.dtypes[name]
            tolerance = tolerance_of(name, settings, default, dtype)
            rtol, atol = rounding_of(tolerance, [*inputs, dtype])
            size = pilot.abs().amax(0)
            if key != name:
                allowed = torch.full_like(size, max(LINK, rtol)).maximum(self.moved(rtol).get(key, size * 0))
            elif not inexact(dtype):
                allowed = torch.zeros_like(size)
            elif tolerance.form in ("close", "exact"):
                allowed = atol + rtol * size
            else:
                info = torch.finfo(dtype)
                allowed = max(rtol, info.eps) * size.maximum(size.nan_to_num(0, 0).median()) + info.tiny
                allowed = allowed.maximum(self.moved(rtol).get(key, allowed))
                allowed[size + allowed > info.max] = math.inf
            # To drop an infinity or a NaN gives NaN by multiplying, and zero by selecting.
            found[key] = allowed.where(size.isfinite(), math.inf)
        return found

    def difference(self, kernel: Draws, allowed: Draws) -> tuple[str, str] | None:
        return first_difference(kernel, self.golden, self.pilot, allowed, self.shapes)

    def is_unsettled(self, allowed: Draws) -> bool:
        """Whether the golden itself fails on inputs that differ only as by rounding, in which ties fall another way."""
        wider = dict(allowed)
        for name in (name for name in allowed if name in self.names and inexact(self.oracle.dtypes[name])):
            rtol = max(32 * NUDGE, torch.finfo(self.oracle.dtypes[name]).eps)
            wider[name] = allowed[name].fmax(rtol * self.pilot[name].abs().amax(0))
        return any(self.difference(draws, wider) for draws in self._nudged_draws)

    @cached_property
    def _nudged_draws(self) -> list[Draws]:
        try:
            return [self.drawn(self.nudged(by, 0), self.seeds[: self.calls]) for by in (NUDGE, -NUDGE)]
        except Stop:  # the nudge has left the op's domain
            return []


def stacked(summaries: list[dict[str, Tensor]]) -> Draws:
    return {name: torch.stack([each[name] for each in summaries]) for name in (summaries[0] if summaries else ())}


def golden_draws(workload: Workload, sample: Sample, settings: Settings) -> GoldenDraws:
    reference = sample.oracle.reference
    names = [name for name in reference.expected if is_compared(name, settings)]
    return reference.once(("draws", *names), lambda: GoldenDraws(workload, sample, names))


def redrawn(sample: Sample, seed: int) -> Sample:
    """The sample with the golden's result for another seed."""
    old, values = sample.oracle.reference, with_seed(sample.oracle.reference.values, seed)
    reference = Reference(old.golden, values, None if old.precision else run_golden(old.golden, values, None), False)
    return sample._replace(values=with_seed(sample.values, seed), oracle=replace(sample.oracle, reference=reference))


def judge_draws(
    draw: Draw,
    workload: Workload,
    sample: Sample,
    settings: Settings,
    default: Tolerances,
    scope: Callable[[], Mapping[str, Any]],
    counts: Counts,
) -> None:
    """Raise the first failure, or add to the counts."""
    golden, oracle = golden_draws(workload, sample, settings), sample.oracle
    check = for_checks(check_outputs, workload.op)
    summaries, first, wrong = [], [], Counter[str]()
    for number, seed in enumerate(golden.seeds[: golden.calls]):
        actual, defined = owed(draw(with_seed(sample.values, seed)), oracle, sample.defined)
        first += [actual] * (number < REPEATED)
        for name in golden.names:
            check_written(name, actual[name], oracle)
            if name in golden.steady and (wrong[name] or not number or not _equal(actual[name], first[0][name])):
                tolerance = tolerance_of(name, settings, default, actual[name].dtype)
                try:
                    compare_output(name, actual[name], oracle, tolerance, Counts() if number else counts)
                except Stop as stopped:
                    wrong[name] += 1
                    if wrong[name] == MOST_WRONG or stopped.verdict.kind != "mismatch":
                        raise
        check(actual, oracle, settings, scope, Counts() if number else counts, defined)
        summaries.append(golden.summary(actual))
    for seed, earlier in zip(golden.seeds, first, strict=False):
        again, _ = owed(draw(with_seed(sample.values, seed)), oracle, sample.defined)
        for name in (name for name in earlier if is_owed(name, settings) and not repeats(again[name], earlier[name])):
            raise stop("unstable", f"the same seed gave another {name}: does the kernel have a generator of its own?")
    allowed, kernel = golden.allowed(settings, default), stacked(summaries)
    if found := golden.difference(kernel, allowed):
        if golden.is_unsettled(allowed):
            raise skip("rounding the inputs changes the golden's own distribution, as a tie at a cut-off does")
        cause, words = found
        raise stop("mismatch", f"{words} ({golden.calls} calls)", cause)
    for name, count in wrong.items():
        raise skip(f"{count} of {golden.calls} calls gave a {name} that the golden never did, perhaps by chance")
    for name in golden.names:
        counts.leave_out(defined.get(name) if name in golden.steady else None)
        if name in allowed:
            _count(name, golden, allowed[name], defined.get(name), counts)
    counts.notes.update(dict.fromkeys(oracle.reference.notes))


def _equal(one: Tensor, other: Tensor) -> bool:
    return bool(same(computable(one), computable(other)).all())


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
