"""The job that carries out an order on an example."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import torch

from opspec import devices
from opspec.compare.outputs import Counts
from opspec.execute.guarded_call import GuardedCall, Kept, check_survived
from opspec.execute.invocation import WEIGHT
from opspec.execute.samples import Sample, Samples
from opspec.inputs.sample_specs import AGAIN, FIRST, sample_specs
from opspec.job import Settings, WorkerContext
from opspec.plan.case import CaseGroup
from opspec.repro.example import NO_SUCH_DATA, Example, Order
from opspec.repro.simplify import editor, shown
from opspec.tensors import leaves
from opspec.verdict import Stop, Verdict, skip


def run(group: CaseGroup, settings: Settings, ctx: WorkerContext) -> Iterator[Verdict]:
    order: Order = settings.options["order"]
    if order.fresh:
        yield ctx.run_in_fresh_process(group, replace(settings, options={"order": order._replace(fresh=False)}))
    elif order.task == "script":
        from opspec.repro.dump.verify import verify_script

        assert order.folder
        yield verify_script(order.folder, ctx)
    else:
        yield _carried_out(order, Replay(order.example, settings, ctx))


def _carried_out(order: Order, replay: Replay) -> Verdict:
    if order.task == "show":
        values = replay.sample.values
        shapes = {name: list(t.shape) for name, t in leaves(values) if ":" not in name}
        inputs = {_title(name): shown(value) for name, value in values.items()}
        return Verdict("pass", extra={"shapes": shapes, "inputs": inputs})
    verdict = replay.verdict() if order.call else Verdict("pass")
    if order.task == "save" and verdict.status in ("pass", "fail"):
        from opspec.repro.dump.job import save

        assert order.folder
        return save(order.folder, replay, order.about)
    return verdict._replace(extra={"label": replay.sample.sample_spec.label(order.example.workload)})


def _title(name: str) -> str:
    return f"module.{name.removeprefix(WEIGHT)}" if name.startswith(WEIGHT) else name.replace(":", " of ")


class Replay:
    def __init__(self, example: Example, settings: Settings, ctx: WorkerContext) -> None:
        self.example, self.settings, self.ctx = example, settings, ctx
        self.device = device = devices.select(settings.device or "cpu")
        self.actual: dict[str, torch.Tensor] = {}
        # A workload that shrinking made must have all the samples of the workload that it came from.
        known = {
            sample_spec.number: sample_spec
            for sample_spec in (*sample_specs(example.workload._replace(derived_shape=False)), AGAIN)
        }
        if example.number not in known:
            raise skip(NO_SUCH_DATA)
        edit = editor(example, known[example.number], settings.seed, devices.for_golden(device))
        self.sample = Samples(example.workload, settings.seed, device, ctx, edit).get(known[example.number])
        self.before = example.workload if example.twice else example.earlier
        self.earlier: Sample | None = self.before and Samples(self.before, settings.seed, device, ctx).get(FIRST)

    def verdict(self) -> Verdict:
        guarded = GuardedCall(self.example.workload, self.example.case, self.device, self.ctx)
        try:
            kept = self._call_earlier(guarded)
            guarded.run(self.sample, Counts(), again=self.example.twice)
            check_survived(kept)
        except Stop as stopped:
            if self.device.type != "cpu" and devices.is_broken(self.device):
                self.ctx.retire()
            return stopped.verdict
        finally:
            self.actual = guarded.actual
            guarded.release()
        return Verdict("pass")

    def _call_earlier(self, guarded: GuardedCall) -> Kept:
        """Gives the results that must survive the next call, each with a copy."""
        if not (self.before and self.earlier):
            return {}
        first = guarded if self.example.twice else GuardedCall(self.before, self.example.case, self.device, self.ctx)
        try:
            first.run(self.earlier, Counts())
        except Stop:
            raise skip("the earlier call fails by itself") from None
        return guarded.keep()
