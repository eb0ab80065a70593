"""One case as it runs: the calls of its kernel, and what they add up to."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

import torch

from opspec.compare.outputs import Counts
from opspec.execute.guarded_call import GuardedCall
from opspec.execute.samples import Sample, Samples
from opspec.inputs.sample_specs import AGAIN, SampleSpec, sample_specs
from opspec.job import Settings, WorkerContext
from opspec.plan.case import Case, CaseGroup, Workload
from opspec.verdict import Code, Stop, Verdict

ONLY = "only"  # the option that limits a case to the sample of this number, called after the group's neighbours
STATEFUL = ("mismatch", "shape", "dtype", "exception", "unwritten")  # the kinds that an earlier call can cause
# A fresh process is dear, so after this many like answers in a row for one kernel, the next is taken to be the same.
CONFIRMATIONS = 2
called: set[tuple[str, str]] = set()  # the kernels that this process has run
_passed_when_fresh: defaultdict[tuple[str, str], list[bool]] = defaultdict(list)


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
        self.key, self.kernel_spec = (group.workload.op.key, case.kernel), group.workload.op.kernels[case.kernel]
        self.counts, self.state_unchecked = Counts(measures=ONLY not in settings.options), False
        self.launched = False  # a Triton kernel
        self.earlier = "an earlier call"  # what a failure is put down to, if the sample passes in a fresh process
        self.first: Sample | None = None
        self.first_call: GuardedCall | None = None  # its buffers are held, so that a check can use them again
        self.only: SampleSpec | None = None
        if ONLY in settings.options:
            self.only = {each.number: each for each in (*sample_specs(self.workload), AGAIN)}[settings.options[ONLY]]

    def new_call(self, workload: Workload | None = None) -> GuardedCall:
        """Of the case's kernel, on its own workload or another."""
        return GuardedCall(workload or self.workload, self.case, self.device, self.ctx)

    def call(self, sample: Sample) -> None:
        """Run the kernel on one of the case's samples. Raises its failure."""
        guarded = self.new_call()
        called_before = self.key in called
        called.add(self.key)
        if self.first is None:
            self.first, self.first_call = sample, guarded
        try:
            guarded.run(sample, self.counts)
            self.launched |= guarded.launched
        except Stop as stopped:
            verdict = _labelled(stopped.verdict, sample.sample_spec.label(self.workload))
            verdict = verdict._replace(sample=sample.sample_spec.number)
            if called_before and self.passes_when_fresh(verdict, self.workload, sample.sample_spec, failed=True):
                raise unstable(verdict, f"after {self.earlier}") from None
            raise Stop(verdict) from None
        finally:
            if guarded is not self.first_call:
                guarded.release()

    def call_in_fresh_process(self, workload: Workload, sample_spec: SampleSpec, *earlier: Workload) -> Verdict:
        settings = replace(self.settings, options={ONLY: sample_spec.number})
        return self.ctx.run_in_fresh_process(CaseGroup(workload, (self.case,), earlier), settings)

    def passes_when_fresh(self, failure: Verdict, workload: Workload, sample_spec: SampleSpec, failed: bool) -> bool:
        """Whether the sample that has just failed passes as a process's first call.

        `failed` says that the case fails either way. Only then may a yes be presumed, since it just names the kind.
        """
        if failure.kind not in STATEFUL or self.settings.options:
            return False
        answers = _passed_when_fresh[self.key]
        presumed = [False] * CONFIRMATIONS, [failed] * CONFIRMATIONS
        if answers[-CONFIRMATIONS:] in presumed and not self.settings.thorough:
            return answers[-1]
        fresh = self.call_in_fresh_process(workload, sample_spec)
        if fresh.kind == "memory":  # with no answer, the wrong result may be this case's fault or not
            if failed:
                return False
            raise Stop(fresh)
        answers.append(fresh.status == "pass")
        return answers[-1]

    def note(self, text: str) -> None:
        self.counts.notes[text] = None

    def note_oom(self, verdict: Verdict) -> None:
        """After a state check. The case itself was judged, so it may pass, but it must say what was left out."""
        if verdict.kind == "memory" or verdict.code == "state_unchecked":
            self.state_unchecked = True
            self.note("no memory for a second call: kept state was not looked for")

    def has_data(self) -> bool:
        """False if the kernel had nothing to compute: it was to reject its inputs, or a size is zero."""
        workload = self.workload
        if workload.op.raises or not self.counts.judged or (workload.derived_shape and "empty" in workload.variant):
            return False
        return not workload.shapes or not all(0 in shape for shape in workload.shapes.values())

    def passed(self) -> Verdict:
        counts = self.counts
        figures = counts.ulps, counts.judged, counts.unjudged, tuple(counts.notes)
        code: Code | None = "state_unchecked" if self.state_unchecked else None if self.has_data() else "no_data"
        resolution = float(f"{max(counts.resolutions.values()):.2g}") if counts.resolutions else None
        return Verdict("pass", None, "", "", 0.0, *figures, code=code, resolution=resolution)

    def release(self) -> None:
        if self.first_call:
            self.first_call.release()
            self.first_call = None


def _labelled(verdict: Verdict, label: str) -> Verdict:
    if verdict.status != "fail" or not label:
        return verdict
    first, newline, rest = verdict.message.partition("\n")
    return verdict._replace(message=f"{first}, with {label}{newline}{rest}")


def unstable(verdict: Verdict, when: str) -> Stop:
    message = f"keeps state or races: right in a fresh process, but wrong {when}: {verdict.message}"
    return Stop(verdict._replace(kind="unstable", message=message, cause="earlier call", code="earlier_call"))
