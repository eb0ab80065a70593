"""The job that tests kernels: each case of a group, from its inputs to its verdict."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import torch

from opspec import devices
from opspec.backends.registry import backends
from opspec.compare.outputs import Counts
from opspec.dtypes import ITEMSIZE, is_inexact
from opspec.execute.checks.vacuous import why_vacuous
from opspec.execute.guarded_call import GuardedCall, check_survived
from opspec.execute.requirements import lacking
from opspec.execute.samples import Sample, Samples
from opspec.inputs.sample_specs import AGAIN, FIRST, SampleSpec, is_large, sample_specs
from opspec.job import Settings, WorkerContext
from opspec.plan.case import Case, CaseGroup, Workload
from opspec.verdict import Stop, Verdict

ONLY = "only"  # the option that limits a case to the sample of this number, as a first call
LAST = "last"  # the option that calls a case's neighbours before it
UNPROBED = "no memory for a second call: kept state was not looked for"
STATEFUL = ("mismatch", "shape", "dtype", "exception", "unwritten")  # the kinds that an earlier call can cause
DOUBTS = 2  # once so many failures of a kernel in a row fared alike in a fresh process, the rest are taken to
_called: set[tuple[str, str]] = set()
_reversed: set[tuple[str, str]] = set()
_confirmed: defaultdict[tuple[str, str], list[bool]] = defaultdict(list)


def run_group(group: CaseGroup, settings: Settings, ctx: WorkerContext) -> Iterator[Verdict]:
    device = devices.select(settings.device or "cpu")
    samples = Samples(group.workload, settings.seed, device, ctx)
    for case in group.cases:
        verdict = CaseRun(group, case, samples, settings, device, ctx).verdict()
        if case is group.cases[-1]:
            samples.forget()
        yield verdict


class CaseRun:
    def __init__(
        self,
        group: CaseGroup,
        case: Case,
        samples: Samples,
        settings: Settings,
        device: torch.device,
        ctx: WorkerContext,
    ) -> None:
        self.group, self.workload, self.case, self.samples = group, group.workload, case, samples
        self.settings, self.device, self.ctx = settings, device, ctx
        self.key = group.workload.op.key, case.kernel
        self.counts = Counts()

    def verdict(self) -> Verdict:
        start = time.perf_counter()
        try:
            verdict = self._passed()
        except Stop as stopped:
            verdict = stopped.verdict
            if self.device.type != "cpu" and verdict.status != "skip":
                if devices.is_broken(self.device):
                    self.ctx.retire()
                elif verdict.kind == "overrun" or is_large(self.workload):
                    # A stray write on a device can land anywhere, even in the stored samples.
                    self.samples.forget()
        return verdict._replace(seconds=time.perf_counter() - start)

    def _passed(self) -> Verdict:
        workload, counts = self.workload, self.counts
        if reason := self.case.skip or lacking(workload.op.kernels[self.case.kernel].requires, self.device):
            return Verdict("skip", message=reason)
        wanted = sample_specs(workload)
        if (only := self.settings.options.get(ONLY)) is not None:
            wanted = [sample_spec for sample_spec in (*wanted, AGAIN) if sample_spec.number == only]
        for neighbour in self.group.neighbours if LAST in self.settings.options else ():
            self._follow_with(neighbour)
        rejected, first = [], None
        for sample_spec in wanted:
            try:
                sample = self.samples.get(sample_spec)
            except Stop as stopped:
                if stopped.verdict.status != "skip":
                    raise
                rejected.append(stopped.verdict)
            else:
                first = first or sample
                self._try(sample, twice=only is None and sample is first and self._probes_history())
        if first is None:
            return rejected[0]
        if self.group.cut_short:
            counts.notes["a further call ended the worker: kept state was not looked for"] = None
        if only is None and self.group.neighbours:
            self.ctx.begin_state_checks()
            for neighbour in self.group.neighbours:
                self._follow_with(neighbour)
            self._after_narrower()
        if reason := why_vacuous(workload, first, counts, self.settings.seed):
            return Verdict("skip", message=reason, unjudged=counts.unjudged)
        notes = (*counts.notes, *(["the golden rejects one of the variant's samples"] if rejected else []))
        return Verdict("pass", ulps=counts.ulps, judged=counts.judged, unjudged=counts.unjudged, notes=notes)

    def _probes_history(self) -> bool:
        return (self.workload.variant == "base" or self.settings.thorough) and not self.workload.op.raises

    def _try(self, sample: Sample, twice: bool) -> None:
        guarded = GuardedCall(self.workload, self.case, self.device, self.ctx)
        used = self.key in _called
        _called.add(self.key)
        try:
            try:
                guarded.run(sample, self.counts)
            except Stop as stopped:
                verdict = _labelled(stopped.verdict, sample.sample_spec.label(self.workload))
                if used and self._only_after_a_call(verdict, self.workload, sample.sample_spec, failed=True):
                    verdict = _unstable(verdict, "after an earlier call")
                raise Stop(verdict) from None
            if twice:
                self._again(guarded)
        finally:
            guarded.release()

    def _again(self, guarded: GuardedCall) -> None:
        """New data in the same buffers."""
        kept = guarded.keep()
        try:
            sample = self.samples.get(AGAIN)
        except Stop as stopped:
            self._note_shortage(stopped.verdict)
            return
        try:
            guarded.run(sample, self.counts, again=True)
        except Stop as stopped:
            verdict = stopped.verdict
            failed = self.workload.variant == "base"
            if self._only_after_a_call(verdict, self.workload, AGAIN, failed):
                raise Stop(_unstable(verdict, "on a second call, with new data in the same buffers")) from None
            if failed:
                raise Stop(verdict) from None
            self._note_shortage(verdict)
        check_survived(kept)

    def _follow_with(self, neighbour: Workload) -> None:
        """A cache whose key lacks what sets the neighbour apart now serves it this case's entry."""
        guarded = GuardedCall(neighbour, self.case, self.device, self.ctx)
        samples = Samples(neighbour, self.settings.seed, self.device, self.ctx)
        try:
            guarded.run(samples.get(FIRST), Counts())
        except Stop as stopped:
            self._note_shortage(stopped.verdict)
            if devices.is_broken(self.device):
                self.ctx.retire()
            elif self._only_after_a_call(stopped.verdict, neighbour, FIRST):
                change = _difference(self.workload, neighbour)
                raise Stop(_unstable(stopped.verdict, f"when a call with {change} follows this one")) from None
        finally:
            samples.forget()
            guarded.release()

    def _after_narrower(self) -> None:
        """A cache filled in a narrow dtype spoils a wide one, but not the reverse. Only a fresh process can show it."""
        narrower = [
            workload for workload in self.group.neighbours if ITEMSIZE[workload.dtype] < ITEMSIZE[self.workload.dtype]
        ]
        form = self.workload.op.kernels[self.case.kernel].form
        # Such caches live in the user's Python wrappers, and other forms are dear to load twice.
        wrapper = ":" in str(form.target) and not (backends()[form.backend].pointers or form.options)
        if not (wrapper and narrower and is_inexact(self.workload.dtype)):
            return
        if self.workload.variant != "base" or (self.key in _reversed and not self.settings.thorough):
            return
        _reversed.add(self.key)
        settings = replace(self.settings, options={ONLY: FIRST.number, LAST: True})
        verdict = self.ctx.run_in_fresh_process(CaseGroup(self.workload, (self.case,), (narrower[0],)), settings)
        self._note_shortage(verdict)
        if verdict.kind in STATEFUL:
            raise Stop(_unstable(verdict, f"after a call with {narrower[0].dtype}"))

    def _only_after_a_call(
        self, verdict: Verdict, workload: Workload, sample_spec: SampleSpec, failed: bool = False
    ) -> bool:
        """Whether the data that has just failed passes as the first call of a fresh process."""
        if verdict.kind not in STATEFUL or self.settings.options:
            return False
        told = _confirmed[self.key]
        # A presumed yes may name a failure's kind, but must not make a failure.
        if told[-DOUBTS:] in ([False] * DOUBTS, [failed] * DOUBTS) and not self.settings.thorough:
            return told[-1]
        alone = self.ctx.run_in_fresh_process(
            CaseGroup(workload, (self.case,)), replace(self.settings, options={ONLY: sample_spec.number})
        )
        if alone.kind == "memory":  # no answer, so a wrong result may be this case's fault or not
            if failed:
                return False
            raise Stop(alone)
        told.append(alone.status == "pass")
        return told[-1]

    def _note_shortage(self, probe: Verdict) -> None:
        """The case itself was judged, so it may pass, but it must say what was left out."""
        if probe.kind == "memory" or UNPROBED in probe.notes:
            self.counts.notes[UNPROBED] = None


def _labelled(verdict: Verdict, label: str) -> Verdict:
    if verdict.status != "fail" or not label:
        return verdict
    first, newline, rest = verdict.message.partition("\n")
    return verdict._replace(message=f"{first}, with {label}{newline}{rest}")


def _unstable(verdict: Verdict, when: str) -> Verdict:
    message = f"keeps state or races: right in a fresh process, but wrong {when}: {verdict.message}"
    return verdict._replace(kind="unstable", message=message, cause="earlier call")


def _difference(workload: Workload, other: Workload) -> str:
    changed = [
        f"{name}={value}" for name, value in other.attrs.items() if repr(workload.attrs.get(name)) != repr(value)
    ]
    return ", ".join(changed) or (other.dtype if other.dtypes != workload.dtypes else "another shape")
