"""All that a dump's script judges a kernel's outputs by."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial

import torch
from torch import Tensor

from opspec.compare.defined import fitted, zeroed
from opspec.compare.outputs import quantised
from opspec.compare.quantised import value_of
from opspec.compare.settings import is_compared, is_only_checked, tolerance_of
from opspec.containers import leaves
from opspec.execute.golden_draws import golden_draws
from opspec.execute.invocation import check_scope
from opspec.repro.dump.bounds import Bounds, bounds_of
from opspec.repro.replay_job import Replay
from opspec.tensors import computable


class Answers:
    def __init__(self, replay: Replay) -> None:
        workload, case, sample = replay.example.workload, replay.example.case, replay.sample
        op, oracle, reference = workload.op, sample.oracle, sample.oracle.reference
        self.settings = settings = {output.name: output for output in op.outputs}
        self.default = default = op.kernels[case.kernel].tolerance
        draws = golden_draws(workload, sample, settings) if op.random and not op.raises else None
        self.draws = draws and (draws.more or draws)
        self.values = sample.values
        self.defined = fitted(sample.defined, reference.expected or replay.actual)
        self.bounds: dict[str, Bounds] = {}
        self.compared: dict[str, tuple[torch.dtype, bool]] = {}  # each with whether the sign of a zero counts
        self.step: dict[str, Tensor] = {}  # of the values that quantised outputs stand for
        self.drift: dict[str, float] = {}  # the relative error of each that is put down to rounding
        formed = {name: t for name, t in reference.expected.items() if name in replay.actual}
        actual = {name: replay.actual[name] for name, t in formed.items() if replay.actual[name].shape == t.shape}
        actual = zeroed(actual, sample.defined)
        for name, expected in reference.expected.items():
            dtype = oracle.dtypes[name]
            tolerance, golden = tolerance_of(name, settings, default, dtype), reference.native.get(name, expected)
            if is_only_checked(name, settings):
                self.bounds[name] = Bounds(golden.to(dtype))
            elif is_compared(name, settings) and (not self.draws or name in self.draws.steady):
                self.bounds[name] = bounds_of(name, actual.get(name), oracle, tolerance)
                self.compared[name] = dtype, tolerance.signed_zero
            else:  # only its form is compared
                anything = torch.full_like(golden, math.inf, dtype=torch.float16)
                self.bounds[name] = Bounds(computable(golden.to(dtype)), anything)
                self.compared[name] = dtype, False
        scope = partial(check_scope, workload, case, reference.values, sample.device)
        for name in (name for name in reference.expected if name in settings and settings[name].stands_for):
            right, key = quantised(name, oracle, settings, default, scope), value_of(name)
            self.bounds[key], self.compared[key] = Bounds(right.golden, right.allowed), (torch.float64, False)
            self.step[key], self.drift[key] = right.step, right.rtol

    def sections(self) -> dict[str, Mapping[str, Tensor | None]]:
        """Of the manifest."""
        drawn = {}
        if draws := self.draws:
            allowed = draws.allowed(self.settings, self.default)
            parts = {"golden": draws.golden, "pilot": draws.pilot, "allowed": allowed}
            if second := draws.second:
                moved = dict(leaves(second.of(self.values)))
                parts |= {"factor": second.factors, "second": {key: moved[key] for key in second.inputs}}
            drawn = {f"{part} {name}": t for part, tensors in parts.items() for name, t in tensors.items()}
        bounds = {key: {name: getattr(each, key) for name, each in self.bounds.items()} for key in Bounds._fields}
        optional = {"defined": self.defined, "step": self.step, "draws": drawn}
        return {**bounds, **{key: tensors for key, tensors in optional.items() if tensors}}
