"""The job that carries out an order on a scene."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import torch

from opspec.inputs.recipes import AGAIN, FIRST, recipes
from opspec.judge.outputs import Tally
from opspec.plan.case import Unit
from opspec.run import devices
from opspec.run.attempt import Attempt, Kept, check_survived
from opspec.run.call import WEIGHT
from opspec.run.job import Host, Settings
from opspec.run.replay.data import editor, shown
from opspec.run.replay.scene import NO_SUCH_DATA, Order, Scene
from opspec.run.trials import Trial, Trials
from opspec.tensors import leaves
from opspec.verdict import Stop, Verdict, skip


def run(unit: Unit, settings: Settings, host: Host) -> Iterator[Verdict]:
    order: Order = settings.options["order"]
    if order.fresh:
        yield host.alone(unit, replace(settings, options={"order": order._replace(fresh=False)}))
    elif order.task == "script":
        from opspec.run.dump.rehearsal import rehearse

        assert order.folder
        yield rehearse(order.folder, host)
    else:
        yield _carried_out(order, Replay(order.scene, settings, host))


def _carried_out(order: Order, replay: Replay) -> Verdict:
    if order.task == "show":
        values = replay.trial.values
        shapes = {name: list(t.shape) for name, t in leaves(values) if ":" not in name}
        inputs = {_title(name): shown(value) for name, value in values.items()}
        return Verdict("pass", extra={"shapes": shapes, "inputs": inputs})
    verdict = replay.verdict() if order.call else Verdict("pass")
    if order.task == "save" and verdict.status in ("pass", "fail"):
        from opspec.run.dump.save import save

        assert order.folder
        return save(order.folder, replay, order.about)
    return verdict._replace(extra={"label": replay.trial.recipe.label(order.scene.cell)})


def _title(name: str) -> str:
    return f"module.{name.removeprefix(WEIGHT)}" if name.startswith(WEIGHT) else name.replace(":", " of ")


class Replay:
    def __init__(self, scene: Scene, settings: Settings, host: Host) -> None:
        self.scene, self.settings, self.host = scene, settings, host
        self.device = device = devices.select(settings.device or "cpu")
        self.got: dict[str, torch.Tensor] = {}
        # A cell that shrinking made must have all the data sets of the cell that it came from.
        known = {recipe.number: recipe for recipe in (*recipes(scene.cell._replace(invented=False)), AGAIN)}
        if scene.number not in known:
            raise skip(NO_SUCH_DATA)
        edit = editor(scene, known[scene.number], settings.seed, devices.for_golden(device))
        self.trial = Trials(scene.cell, settings.seed, device, host, edit).get(known[scene.number])
        self.before = scene.cell if scene.twice else scene.earlier
        self.earlier: Trial | None = self.before and Trials(self.before, settings.seed, device, host).get(FIRST)

    def verdict(self) -> Verdict:
        attempt = Attempt(self.scene.cell, self.scene.case, self.device, self.host)
        try:
            kept = self._call_earlier(attempt)
            attempt.run(self.trial, Tally(), again=self.scene.twice)
            check_survived(kept)
        except Stop as stopped:
            if self.device.type != "cpu" and devices.is_broken(self.device):
                self.host.retire()
            return stopped.verdict
        finally:
            self.got = attempt.got
            attempt.release()
        return Verdict("pass")

    def _call_earlier(self, attempt: Attempt) -> Kept:
        """Gives the results that must survive the next call, each with a copy."""
        if not (self.before and self.earlier):
            return {}
        first = attempt if self.scene.twice else Attempt(self.before, self.scene.case, self.device, self.host)
        try:
            first.run(self.earlier, Tally())
        except Stop:
            raise skip("the earlier call fails by itself") from None
        return attempt.keep()
