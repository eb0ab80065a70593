"""A random golden's draws for one sample."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial

import torch
from torch import Tensor

from opspec.compare.distributions import (
    Draws,
    first_difference,
    summary_of_call,
    unexplained,
)
from opspec.compare.settings import Settings, is_compared, rounding_of, tolerance_of
from opspec.containers import Values, leaves
from opspec.execute.samples import Sample
from opspec.execute.second_point import SecondPoint
from opspec.execute.seeds import SEED, next_seeds, with_seed
from opspec.inputs.sample_specs import FIRST
from opspec.oracle.reference import Outputs
from opspec.plan.case import Workload
from opspec.spec.op import Tolerance, Tolerances
from opspec.spec.schema.randomness import FEWEST_CALLS
from opspec.tensors import computable, inexact, parts, same
from opspec.verdict import Stop, stop

USUAL_ELEMENTS, USUAL_CALLS = 2**19, 512  # the most of each that one sample gets, unless the spec says
MORE_CALLS, MORE_CALLS_INPUTS = 8, 2**16  # times as many settle a doubt, if the inputs have at most so many elements
DOUBT, LIKELY = 0.1, 1e-3  # false-alarm rates, for differences that blame no kernel
NUDGES, NUDGE = 8, 2.0**-20
UNEXPLAINED = 0.02  # the share of a change in the result that rounding may leave unexplained by the gradients
Draw = Callable[[Values], Mapping[str, Tensor]]  # calls a kernel or golden on these values


class GoldenDraws:
    def __init__(self, workload: Workload, sample: Sample, names: list[str], calls: int | None = None) -> None:
        """`names` are the outputs that are compared."""
        self.oracle, self.reference, self.names = sample.oracle, sample.oracle.reference, names
        expected, values = self.reference.expected, self.reference.values
        largest = max((expected[name].numel() for name in names), default=USUAL_ELEMENTS)
        plain = sample.sample_spec.number == FIRST.number and not (workload.values or workload.layout)
        affordable = USUAL_ELEMENTS // max(largest, 1) if plain else 0
        self.calls = calls or workload.op.calls or max(min(affordable, USUAL_CALLS), FEWEST_CALLS)
        cheap = not workload.op.calls and sum(t.numel() for _, t in leaves(values)) <= MORE_CALLS_INPUTS
        self.most_calls = min(affordable, MORE_CALLS * USUAL_CALLS) if cheap else 0
        self.more: GoldenDraws | None = None  # with that many calls, once a kernel has left a doubt
        self.seeds = next_seeds(values[SEED], 3 * self.calls)  # the kernel's, the golden's and the pilot's
        self.shapes = {name: tuple(parts(expected[name]).shape) for name in names}
        self.second = SecondPoint(values, expected) if plain and workload.grad and names else None
        self.rtol = rounding_of(Tolerance(), [t.dtype for t in self.reference.floats])[0]
        self.steady = set(names)  # the outputs that are the same in every call
        try:
            self.golden, self.pilot = self._both()
        except Stop:
            if not self.second:
                raise
            self.second = None  # it may lie outside the op's domain
            self.golden, self.pilot = self._both()

    def _both(self) -> tuple[Draws, Draws]:
        drawn = partial(self._drawn, self.reference.values, self.reference.precision, own=True)
        return drawn(self.seeds[self.calls : 2 * self.calls]), drawn(self.seeds[2 * self.calls :])

    def summary(self, outputs: Mapping[str, Tensor], values: Values, draw: Draw) -> dict[str, Tensor]:
        """What is kept of the call that gave `outputs` for `values`."""
        found = summary_of_call({name: outputs[name] for name in self.names})
        if self.second:
            found |= unexplained(outputs, draw(self.second.of(values)), self.second.factors, self.rtol)
        return found

    def _outputs(self, values: Values, precision: torch.dtype | None) -> Outputs:
        if (outputs := self.reference.attempt(values, precision)) is None:
            raise stop("golden", "with another seed, the golden fails or gives other shapes")
        return outputs

    def _stored(self, outputs: Outputs) -> Outputs:
        return {name: t.to(self.oracle.dtypes[name]) for name, t in outputs.items()}

    def _drawn(self, values: Values, precision: torch.dtype | None, seeds: list[int], own: bool = False) -> Draws:
        """`own`: these are the sample's own values, at the reference's precision."""
        summaries, expected = [], self.reference.expected

        def draw(seeded: Values) -> Outputs:
            return self._stored(self._outputs(seeded, precision))

        for seeded in (with_seed(values, seed) for seed in seeds if self.names):
            outputs = self._outputs(seeded, precision)
            if own:
                self.steady = {name for name in self.steady if equal(outputs[name], expected[name])}
                summaries.append(self.summary(self._stored(outputs), seeded, draw))
            else:
                summaries.append(summary_of_call(self._stored({name: outputs[name] for name in self.names})))
        return stacked(summaries)

    def _nudged(self, by: float, seed: int) -> Values:
        """The inputs, each made larger or smaller by this share."""
        generator = torch.Generator().manual_seed(seed)
        return self.reference.changed(
            lambda t: t * (1 + by * (2.0 * torch.randint(2, t.shape, generator=generator).to(t) - 1))
        )

    def _moved(self, rtol: float) -> Draws:
        """How far each element moves, with the same seed, when the inputs are off by `rtol`."""
        seeds, precision = self.seeds[2 * self.calls :][:NUDGES], self.reference.precision
        try:
            nudged = [self._drawn(self._nudged(rtol / 4, seed), precision, [seed]) for seed in seeds]
        except Stop:  # the nudge has left the op's domain
            return {}
        moves = {name: torch.cat([each[name] for each in nudged]) - self.pilot[name][:NUDGES] for name in self.names}
        # Not the largest, since a nudge now and then changes which value is drawn.
        return {name: 4 * t.abs().nan_to_num(math.inf).kthvalue(NUDGES - 2, 0).values for name, t in moves.items()}

    def allowed(self, settings: Settings, default: Tolerances) -> Draws:
        """The rounding error of each element of the outputs that vary; infinite where it is not judged."""
        found, inputs = {}, [t.dtype for t in self.reference.floats]
        for name in (name for name in self.names if name not in self.steady):
            dtype, size = self.oracle.dtypes[name], self.pilot[name].abs().amax(0)
            tolerance = tolerance_of(name, settings, default, dtype)
            rtol, atol = rounding_of(tolerance, [*inputs, dtype])
            if not inexact(dtype):
                allowed = torch.zeros_like(size)
            elif tolerance.form in ("close", "exact"):
                allowed = atol + rtol * size
            else:
                info, moved = (
                    torch.finfo(dtype),
                    self.reference.once(("moved", rtol, *self.names), partial(self._moved, rtol)),
                )
                allowed = max(rtol, info.eps) * size.maximum(size.nan_to_num(0, 0).median()) + info.tiny
                allowed = allowed.maximum(moved.get(name, allowed))
                allowed[size + allowed > info.max] = math.inf
            # To drop an infinity or a NaN gives NaN by multiplying, and zero by selecting.
            found[name] = allowed.where(size.isfinite(), math.inf)
        if self.second and found:
            found[":unexplained"] = torch.tensor([UNEXPLAINED], dtype=torch.float64)
        return found

    def difference(self, kernel: Draws, allowed: Draws, *false_alarms: float) -> tuple[str, str] | None:
        return first_difference(kernel, self.golden, self.pilot, allowed, self.shapes, *false_alarms)

    def leaves_doubt(self, kernel: Draws, allowed: Draws) -> bool:
        """Whether draws that did not fail differ enough to be worth more calls."""
        return self.most_calls >= 2 * self.calls and bool(self.difference(kernel, allowed, DOUBT))

    def is_unsettled(self, allowed: Draws) -> bool:
        """Whether the golden itself fails in float32, or on inputs that differ only as by rounding."""
        wider = {name: allowed[name] for name in self.names if name in allowed}
        for name in (name for name in wider if inexact(self.oracle.dtypes[name])):
            rtol = max(32 * NUDGE, torch.finfo(self.oracle.dtypes[name]).eps)
            wider[name] = allowed[name].fmax(rtol * self.pilot[name].abs().amax(0))
        return any(self.difference(draws, wider, LIKELY) for draws in self._also_right)

    @cached_property
    def _also_right(self) -> list[Draws]:
        reference, found = self.reference, []
        runs = [(self._nudged(by, 0), reference.precision) for by in (NUDGE, -NUDGE)]  # ties fall both ways
        if reference.precision and any(parts(t).dtype != torch.float64 for t in reference.floats):
            runs.append((reference.values, torch.float32))
        for values, precision in runs:
            with suppress(Stop):  # the golden rejects them
                found.append(self._drawn(values, precision, self.seeds[: self.calls]))
        return found


def equal(one: Tensor, other: Tensor) -> bool:
    return bool(same(computable(one), computable(other)).all())


def stacked(summaries: list[dict[str, Tensor]]) -> Draws:
    return {name: torch.stack([each[name] for each in summaries]) for name in (summaries[0] if summaries else ())}


def golden_draws(workload: Workload, sample: Sample, settings: Settings) -> GoldenDraws:
    reference = sample.oracle.reference
    names = [name for name in reference.expected if is_compared(name, settings)]
    return reference.once(("draws", *names), lambda: GoldenDraws(workload, sample, names))
