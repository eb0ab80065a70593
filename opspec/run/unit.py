"""The job that tests kernels: each case of a unit, from its inputs to its verdict."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import torch

from opspec.backends.registry import backends
from opspec.dtypes import ITEMSIZE, is_inexact
from opspec.inputs.recipes import AGAIN, FIRST, Recipe, is_large, recipes
from opspec.judge.outputs import Tally
from opspec.plan.case import Case, Cell, Unit
from opspec.run import devices
from opspec.run.attempt import Attempt, check_survived
from opspec.run.hollow import why_hollow
from opspec.run.job import Host, Settings
from opspec.run.requires import lacking
from opspec.run.trials import Trial, Trials
from opspec.verdict import Stop, Verdict

ONLY = "only"  # the option that limits a case to the data set of this number, as a first call
LAST = "last"  # the option that calls a case's neighbours before it
UNPROBED = "no memory for a second call: kept state was not looked for"
STATEFUL = ("mismatch", "shape", "dtype", "exception", "unwritten")  # the kinds that an earlier call can cause
DOUBTS = 2  # once so many failures of a kernel in a row fared alike in a fresh process, the rest are taken to
_called: set[tuple[str, str]] = set()
_reversed: set[tuple[str, str]] = set()
_confirmed: defaultdict[tuple[str, str], list[bool]] = defaultdict(list)


def run_unit(unit: Unit, settings: Settings, host: Host) -> Iterator[Verdict]:
    device = devices.select(settings.device or "cpu")
    trials = Trials(unit.cell, settings.seed, device, host)
    for case in unit.cases:
        verdict = CaseRun(unit, case, trials, settings, device, host).verdict()
        if case is unit.cases[-1]:
            trials.forget()
        yield verdict


class CaseRun:
    def __init__(
        self, unit: Unit, case: Case, trials: Trials, settings: Settings, device: torch.device, host: Host
    ) -> None:
        self.unit, self.cell, self.case, self.trials = unit, unit.cell, case, trials
        self.settings, self.device, self.host = settings, device, host
        self.key = unit.cell.op.key, case.kernel
        self.tally = Tally()

    def verdict(self) -> Verdict:
        start = time.perf_counter()
        try:
            verdict = self._passed()
        except Stop as stopped:
            verdict = stopped.verdict
            if self.device.type != "cpu" and verdict.status != "skip":
                if devices.is_broken(self.device):
                    self.host.retire()
                elif verdict.kind == "overrun" or is_large(self.cell):
                    self.trials.forget()  # no fence stops a stray write on a device, and a wrapped offset lands far off
        return verdict._replace(seconds=time.perf_counter() - start)

    def _passed(self) -> Verdict:
        cell, tally = self.cell, self.tally
        if reason := self.case.skip or lacking(cell.op.subjects[self.case.kernel].requires, self.device):
            return Verdict("skip", message=reason)
        wanted = recipes(cell)
        if (only := self.settings.options.get(ONLY)) is not None:
            wanted = [recipe for recipe in (*wanted, AGAIN) if recipe.number == only]
        for neighbour in self.unit.neighbours if LAST in self.settings.options else ():
            self._follow_with(neighbour)
        rejected, first = [], None
        for recipe in wanted:
            try:
                trial = self.trials.get(recipe)
            except Stop as stopped:
                if stopped.verdict.status != "skip":
                    raise
                rejected.append(stopped.verdict)
            else:
                first = first or trial
                self._try(trial, twice=only is None and trial is first and self._probes_history())
        if first is None:
            return rejected[0]
        if self.unit.cut_short:
            tally.notes["a further call ended the worker: kept state was not looked for"] = None
        if only is None and self.unit.neighbours:
            self.host.probe()
            for neighbour in self.unit.neighbours:
                self._follow_with(neighbour)
            self._after_narrower()
        if reason := why_hollow(cell, first, tally, self.settings.seed):
            return Verdict("skip", message=reason, unjudged=tally.unjudged)
        notes = (*tally.notes, *(["the golden rejects one of the variant's data sets"] if rejected else []))
        return Verdict("pass", ulps=tally.ulps, judged=tally.judged, unjudged=tally.unjudged, notes=notes)

    def _probes_history(self) -> bool:
        return (self.cell.variant == "base" or self.settings.thorough) and not self.cell.op.raises

    def _try(self, trial: Trial, twice: bool) -> None:
        attempt = Attempt(self.cell, self.case, self.device, self.host)
        used = self.key in _called
        _called.add(self.key)
        try:
            try:
                attempt.run(trial, self.tally)
            except Stop as stopped:
                verdict = _labelled(stopped.verdict, trial.recipe.label(self.cell))
                if used and self._only_after_a_call(verdict, self.cell, trial.recipe, failed=True):
                    verdict = _unstable(verdict, "after an earlier call")
                raise Stop(verdict) from None
            if twice:
                self._again(attempt)
        finally:
            attempt.release()

    def _again(self, attempt: Attempt) -> None:
        """New data in the same buffers."""
        kept = attempt.keep()
        try:
            trial = self.trials.get(AGAIN)
        except Stop as stopped:
            self._note_shortage(stopped.verdict)
            return
        try:
            attempt.run(trial, self.tally, again=True)
        except Stop as stopped:
            verdict = stopped.verdict
            failed = self.cell.variant == "base"
            if self._only_after_a_call(verdict, self.cell, AGAIN, failed):
                raise Stop(_unstable(verdict, "on a second call, with new data in the same buffers")) from None
            if failed:
                raise Stop(verdict) from None
            self._note_shortage(verdict)
        check_survived(kept)

    def _follow_with(self, neighbour: Cell) -> None:
        """A cache whose key lacks what sets the neighbour apart now serves it this case's entry."""
        attempt = Attempt(neighbour, self.case, self.device, self.host)
        trials = Trials(neighbour, self.settings.seed, self.device, self.host)
        try:
            attempt.run(trials.get(FIRST), Tally())
        except Stop as stopped:
            self._note_shortage(stopped.verdict)
            if devices.is_broken(self.device):
                self.host.retire()
            elif self._only_after_a_call(stopped.verdict, neighbour, FIRST):
                change = _difference(self.cell, neighbour)
                raise Stop(_unstable(stopped.verdict, f"when a call with {change} follows this one")) from None
        finally:
            trials.forget()
            attempt.release()

    def _after_narrower(self) -> None:
        """A cache filled in a narrow dtype spoils a wide one, but not the reverse. Only a fresh process can show it."""
        narrower = [cell for cell in self.unit.neighbours if ITEMSIZE[cell.dtype] < ITEMSIZE[self.cell.dtype]]
        form = self.cell.op.subjects[self.case.kernel].form
        # Such caches live in the user's Python wrappers, and other forms are dear to load twice.
        wrapper = ":" in str(form.target) and not (backends()[form.backend].pointers or form.options)
        if not (wrapper and narrower and is_inexact(self.cell.dtype)):
            return
        if self.cell.variant != "base" or (self.key in _reversed and not self.settings.thorough):
            return
        _reversed.add(self.key)
        settings = replace(self.settings, options={ONLY: FIRST.number, LAST: True})
        verdict = self.host.alone(Unit(self.cell, (self.case,), (narrower[0],)), settings)
        self._note_shortage(verdict)
        if verdict.kind in STATEFUL:
            raise Stop(_unstable(verdict, f"after a call with {narrower[0].dtype}"))

    def _only_after_a_call(self, verdict: Verdict, cell: Cell, recipe: Recipe, failed: bool = False) -> bool:
        """Whether the data that has just failed passes as the first call of a fresh process."""
        if verdict.kind not in STATEFUL or self.settings.options:
            return False
        told = _confirmed[self.key]
        # A presumed yes may name a failure's kind, but must not make a failure.
        if told[-DOUBTS:] in ([False] * DOUBTS, [failed] * DOUBTS) and not self.settings.thorough:
            return told[-1]
        alone = self.host.alone(Unit(cell, (self.case,)), replace(self.settings, options={ONLY: recipe.number}))
        if alone.kind == "memory":  # no answer, so a wrong result may be this case's fault or not
            if failed:
                return False
            raise Stop(alone)
        told.append(alone.status == "pass")
        return told[-1]

    def _note_shortage(self, probe: Verdict) -> None:
        """The case itself was judged, so it may pass, but it must say what was left out."""
        if probe.kind == "memory" or UNPROBED in probe.notes:
            self.tally.notes[UNPROBED] = None


def _labelled(verdict: Verdict, label: str) -> Verdict:
    if verdict.status != "fail" or not label:
        return verdict
    first, newline, rest = verdict.message.partition("\n")
    return verdict._replace(message=f"{first}, with {label}{newline}{rest}")


def _unstable(verdict: Verdict, when: str) -> Verdict:
    message = f"keeps state or races: right in a fresh process, but wrong {when}: {verdict.message}"
    return verdict._replace(kind="unstable", message=message, cause="earlier call")


def _difference(cell: Cell, other: Cell) -> str:
    changed = [f"{name}={value}" for name, value in other.attrs.items() if repr(cell.attrs.get(name)) != repr(value)]
    return ", ".join(changed) or (other.dtype if other.dtypes != cell.dtypes else "another shape")
