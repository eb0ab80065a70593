"""Inside a worker: make an example's inputs, and call the kernel on them or show them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import torch

from opspec import devices
from opspec.compare.outputs import Counts
from opspec.containers import leaves
from opspec.execute.checks import races
from opspec.execute.guarded_call import GuardedCall, Kept, check_survived
from opspec.execute.invocation import WEIGHT
from opspec.execute.samples import Samples
from opspec.inputs.sample_specs import AGAIN, FIRST, sample_specs
from opspec.job import Settings, WorkerContext
from opspec.plan.case import CaseGroup
from opspec.repro.example import Example
from opspec.repro.format import format_value
from opspec.repro.simplify import editor
from opspec.verdict import Stop, Verdict, skip


def in_fresh_process(group: CaseGroup, settings: Settings, ctx: WorkerContext) -> Iterator[Verdict]:
    """Run the job that the option `job` names in a process that has called nothing yet."""
    yield ctx.run_in_fresh_process(group, replace(settings, job=settings.options["job"]))


def call(group: CaseGroup, settings: Settings, ctx: WorkerContext) -> Iterator[Verdict]:
    yield Replay(settings, ctx).verdict()


def show(group: CaseGroup, settings: Settings, ctx: WorkerContext) -> Iterator[Verdict]:
    """The example's shapes, and its inputs as text, in the verdict's `extra`."""
    values = Replay(settings, ctx).sample.values
    shapes = {name: list(t.shape) for name, t in leaves(values) if ":" not in name}
    inputs = {_title(name): format_value(value) for name, value in values.items()}
    yield Verdict("pass", extra={"shapes": shapes, "inputs": inputs})


def _title(name: str) -> str:
    return f"module.{name.removeprefix(WEIGHT)}" if name.startswith(WEIGHT) else name.replace(":", " of ")


class Replay:
    def __init__(self, settings: Settings, ctx: WorkerContext) -> None:
        example: Example = settings.options["example"]
        self.example, self.settings, self.ctx = example, settings, ctx
        self.device = device = devices.select(settings.device or "cpu")
        self.actual: dict[str, torch.Tensor] = {}
        # A workload that shrinking made must have all the samples of the workload that it came from.
        known = {each.number: each for each in (*sample_specs(example.workload._replace(derived_shape=False)), AGAIN)}
        if example.number not in known:
            raise Stop(Verdict("skip", message="the case has no such sample", code="no_such_sample"))
        edit = editor(example, known[example.number], settings.seed, devices.for_golden(device))
        self.sample = Samples(example.workload, settings.seed, device, ctx, edit).get(known[example.number])
        workload = example.workload if example.twice else example.earlier
        self.earlier = (workload, Samples(workload, settings.seed, device, ctx).get(FIRST)) if workload else None

    def verdict(self) -> Verdict:
        guarded = GuardedCall(self.example.workload, self.example.case, self.device, self.ctx)
        try:
            kept = self._call_earlier(guarded)
            guarded.run(self.sample, Counts(), again=self.example.twice)
            check_survived(kept)
            if races.has_conflicts(guarded):
                races.check_sample(self.example.workload, self.example.case, self.sample, self.ctx)
        except Stop as stopped:
            if self.device.type != "cpu" and devices.is_broken(self.device):
                self.ctx.retire()
            return stopped.verdict
        finally:
            self.actual = guarded.actual
            guarded.release()
        return Verdict("pass")

    def _call_earlier(self, guarded: GuardedCall) -> Kept:
        """Returns the results that must survive the next call, each with a copy."""
        if not self.earlier:
            return {}
        workload, sample = self.earlier
        first = guarded if self.example.twice else GuardedCall(workload, self.example.case, self.device, self.ctx)
        try:
            first.run(sample, Counts())
        except Stop:
            raise skip("the earlier call fails by itself") from None
        return guarded.keep()
