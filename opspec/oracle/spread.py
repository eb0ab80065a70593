"""How far each element of a correct kernel's output may lie from the golden, estimated from imitations of one."""

from __future__ import annotations

import math
import random
from typing import NamedTuple

import torch
from torch import Tensor

from opspec.oracle.imitation import Imitation, Trace
from opspec.oracle.noise import by_place
from opspec.oracle.op_traits import FEW, UNSEEN
from opspec.oracle.oracle import Oracle
from opspec.oracle.precision import ROUNDING, Precision, repeats
from opspec.oracle.reference import Outputs, flat
from opspec.tensors import by_parts, is_discrete, peak, rounded, same, widened

STAGES = (1, 2, 4, 8, 16)  # runs; an output goes on to the next stage only while it has not passed
GAIN = 4.0  # of the runs after the second. They come in opposite pairs, so one of each pair crosses a tie
STUDIED = 2**14  # elements that stand for the whole tensor


class Spread(NamedTuple):
    """What the runs of one stage, and those before, did to one flat output."""

    norm: Tensor  # the root of the sum of the squared errors
    reach: Tensor  # the largest error, gain included
    jumps: Tensor  # the sum of the errors of the opposite runs, in which all that is linear cancels
    unsettled: Tensor  # where a run gave another discrete value, or differed in being finite
    errors: tuple[Tensor, ...]  # of each run, at the `studied` places


def studied(count: int) -> slice:
    return slice(0, count, count // STUDIED | 1)


def trace_of(oracle: Oracle) -> Trace:
    return oracle.reference.once("trace", lambda: Trace(opaque=not oracle.reference.precision))


def _imitate(oracle: Oracle, precision: Precision, seed: int, gain: float) -> tuple[Outputs, float]:
    """The outputs of one run, and the factor by which its errors are too large."""
    reference, trace = oracle.reference, trace_of(oracle)
    if not trace.opaque:
        outputs = reference.attempt(reference.values, torch.float64, Imitation(precision, trace, seed, gain))
        if outputs and (trace.rounds or oracle.rounding() != {UNSEEN}):
            return outputs, 1.0
        trace.opaque = True
    # Only this golden's inputs and outputs can be moved, and in their own dtypes only by whole places.
    terms = max(map(oracle.terms, reference.expected))
    trace.sums = terms > FEW
    alike = min((repeats(t, terms, precision.eps) for t in reference.floats), default=0.0)
    size = abs(gain) * math.hypot(precision.step, ROUNDING * precision.inputs, precision.summing(terms, alike))
    step = max([size, *(2 * torch.finfo(t.dtype).eps for t in reference.floats if not reference.precision)])
    draws = random.Random(seed)

    def moved(t: Tensor) -> Tensor:
        return (by_place(t, draws) * math.copysign(step, gain)).add_(1).mul_(t)

    outputs = reference.attempt(reference.changed(moved), reference.precision) or reference.expected
    return {name: t if is_discrete(t.dtype) else by_parts(moved, t) for name, t in outputs.items()}, step / size


def spreads(oracle: Oracle, precision: Precision, runs: int) -> dict[str, Spread]:
    """By output. Each stage is kept apart, so that no verdict depends on the kernels that were judged before."""

    def make() -> dict[str, Spread]:
        found = dict(spreads(oracle, precision, runs // 2)) if runs > 1 else {}
        for index in range(runs // 2, runs):
            seed, gain = (index, 1.0) if index < 2 else (index // 2 + 1, GAIN * (-1) ** index)
            outputs, excess = _imitate(oracle, precision, seed, gain)
            for name, t in outputs.items():
                found[name] = _with_run(found.get(name), oracle, name, flat(t), gain, excess)
        return found

    return oracle.reference.once((precision, runs), make)


def _with_run(old: Spread | None, oracle: Oracle, name: str, t: Tensor, gain: float, excess: float) -> Spread:
    expected, dtype = flat(oracle.reference.expected[name]), oracle.dtypes[name]
    if is_discrete(dtype):
        t, expected = rounded(t, dtype).double(), rounded(expected, dtype).double()
        error, unsettled = t - expected, ~same(t, expected) & (excess < 4)
    else:
        error = (widened(t) - widened(expected)).div_(excess)
        finite = math.isfinite(peak(error))
        unsettled = torch.zeros_like(t, dtype=torch.bool) if finite else t.isfinite() != expected.isfinite()
    reach, errors = error.nan_to_num_(0.0, 0.0, 0.0).abs(), (error[studied(len(error))] / gain,)
    if old is None:
        return Spread(reach, reach, error.new_zeros(()), unsettled, errors)
    norm, jumps = old.norm.hypot(reach / abs(gain)), old.jumps + error if abs(gain) > 1 else old.jumps
    return Spread(norm, old.reach.maximum(reach), jumps, old.unsettled | unsettled, old.errors + errors)
