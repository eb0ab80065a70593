"""A spec's golden as an oracle needs it: a function from values to named outputs."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor

from opspec.compare.defined import NO_MASKS, Masks, zeroed
from opspec.containers import Values, moved
from opspec.execute.host_golden import HostGolden
from opspec.execute.invocation import (
    BUFFER,
    UPSTREAM,
    WEIGHT,
    Invocation,
    default_form,
    in_objects,
    result_names,
    results_of,
    scope_at,
)
from opspec.execute.loading import Loaded, originals_of
from opspec.execute.placement import Placement
from opspec.execute.seeds import SEED, next_seeds, with_seed
from opspec.inputs.generate import make_upstream, seed_of
from opspec.inputs.sample_specs import SampleSpec
from opspec.job import WorkerContext
from opspec.oracle.reference import Golden, Outputs, run_golden
from opspec.plan.case import Workload
from opspec.tensors import CPU, at_precision, inexact, materialized


def seeded(workload: Workload, sample_spec: SampleSpec, run_seed: int, values: dict[str, Any]) -> dict[str, Any]:
    """With the seed of a random op's call."""
    if not workload.op.random:
        return values
    (seed,) = next_seeds(seed_of(workload.key, run_seed, sample_spec.number, SEED), 1)
    return with_seed({**values, SEED: seed}, seed)


class SpecGolden:
    def __init__(self, loaded: Loaded, placement: Placement, seed: int, ctx: WorkerContext) -> None:
        self.loaded, self.placement, self.seed, self.ctx = loaded, placement, seed, ctx
        self._device = CPU if loaded.host else placement.golden
        self._stays_on_host = placement.golden != placement.kernel and not loaded.host
        self.paths: tuple[str, ...] = ()  # of the results of its first call, if that gave a container
        self.notes: tuple[str, ...] = ()

    def on(self, workload: Workload, defined: Masks = NO_MASKS) -> Golden:
        """It gives zeros outside `defined`."""
        return partial(originals_of(self.loaded).run, self._run, workload, defined)

    def completed(self, workload: Workload, sample_spec: SampleSpec, values: dict[str, Any]) -> dict[str, Any]:
        """Inputs, with a seed, a module's weights, and the upstream gradients."""
        values = seeded(workload, sample_spec, self.seed, values)
        if hasattr(self.loaded.kernel, "weights"):
            torch.manual_seed(seed_of(workload.key, self.seed))
            call = self._invocation(workload, dict(values), None).call({}, self.placement.golden)
            values |= {WEIGHT + key: t for key, t in self.loaded.kernel.weights(call).items()}
        if workload.grad:
            for name, t in run_golden(self.on(workload), self.placement.near(values), None).items():
                if inexact(t.dtype) and not name.startswith(BUFFER):
                    seed = seed_of(workload.key, self.seed, sample_spec.number, name)
                    values[UPSTREAM + name] = make_upstream(t, sample_spec, seed)
        return values

    def _invocation(self, workload: Workload, values: Values, precision: torch.dtype | None) -> Invocation:
        device = self._device

        def allocate(name: str) -> Tensor:
            shape, dtype = default_form(workload, name, values)
            dtype = at_precision(dtype, precision) if precision and inexact(dtype) else dtype
            return torch.zeros(shape, dtype=dtype, device=device)

        given = values if self.placement.kernel == CPU else moved(values, device)
        scope = scope_at(workload, device, precision)
        return Invocation(self.loaded, workload, given, scope, result_names(workload), allocate)

    def _run(self, workload: Workload, defined: Masks, values: Values, precision: torch.dtype | None) -> Outputs:
        if workload.op.random:  # the time limit is for one of its many calls
            self.ctx.enter("golden")
        invocation = self._invocation(workload, values, precision)
        with HostGolden(self.placement.kernel) if self._stays_on_host else nullcontext():
            returned = invocation.bind({}, self._device)()
            if not (self.paths or isinstance(returned, Tensor)):
                self.paths, self.notes = (*results_of(returned, invocation.names, True),), in_objects(returned)
            outputs = invocation.with_gradients(invocation.outputs(returned, golden=True))
        outputs = {name: materialized(t, self.placement.outputs) for name, t in outputs.items()}
        return zeroed(outputs, defined) if defined else outputs
