"""The job that audits one spec, inside a worker: a verdict for each of its kernels."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

from opspec import devices
from opspec.audit import serialize, witnesses
from opspec.audit.cases import AuditCase, KernelSuite
from opspec.audit.evaluate import MutantRunner, Rules
from opspec.audit.mutants import Mutant, mutants_of
from opspec.audit.operators import Data
from opspec.audit.planning import AuditInput
from opspec.audit.suggest import fix
from opspec.job import Settings, WorkerContext
from opspec.plan.case import CaseGroup
from opspec.spec.errors import SpecError
from opspec.verdict import Stop, Verdict, skip, stop


def audit_group(group: CaseGroup, settings: Settings, ctx: WorkerContext) -> Iterator[Verdict]:
    device = devices.select(settings.device or "cpu")
    marker = MutantRunner(settings.seed, devices.for_golden(device), ctx)
    given: AuditInput = group.job_input
    for case in group.cases:
        start = time.perf_counter()
        try:
            paper = KernelSuite.of(case.kernel, given.suites[case.kernel], given.selection, device.type)
            verdict = Audit(paper, marker).verdict()
        except Stop as stopped:
            verdict = stopped.verdict
        except SpecError as error:  # one that shows only on the kernel's own device, or in an added variant
            verdict = stop("input", str(error)).verdict
        yield verdict._replace(seconds=time.perf_counter() - start)


class Audit:
    def __init__(self, paper: KernelSuite, marker: MutantRunner) -> None:
        self.paper, self.marker = paper, marker
        every = list(paper.questions())
        self.questions = [question for question in every if question.excuse is None]
        self.caught: dict[Mutant, str] = {}  # by this case
        if not every:
            raise Stop(Verdict("skip", message="it has no case", code="no_case"))
        if not self.questions:
            raise skip(f"every case is skipped or expected to fail: {every[0].excuse}")
        if any(question.workload.op.golden is None for question in self.questions):
            raise stop("golden", "it has no golden to make wrong kernels of")

    def verdict(self) -> Verdict:
        samples = list(self._samples())
        if not samples:
            raise skip(self.marker.rejected)
        mutants = list(dict.fromkeys(mutant for _, data in samples for mutant in mutants_of(data)))
        for question, _ in samples:
            self._try(question, mutants)
        # Proving that no case catches a mutant takes them all, so first drop those that are not wrong at all.
        left = [mutant for mutant in mutants if mutant not in self.caught]
        found = witnesses.find(self.marker, left, witnesses.leads(self.paper, samples))
        if not (found or self.caught):
            raise skip("no wrong kernel could be told from the golden, so nothing is judged")
        telling = {witness.lead.question.workload.variant for witness in found.values()}
        spans = serialize.Spans()
        for question in sorted(self.questions, key=lambda q: (q.workload.variant not in telling, witnesses.by_size(q))):
            if found.keys() <= self.caught.keys():
                break
            if self._try(question, list(found)):
                spans.add(self.marker.data_sets(question))
        entries = [self._entry(mutant, found.get(mutant)) for mutant in mutants]
        survived = not found.keys() <= self.caught.keys()
        extra = {"cases": len(self.questions), "inputs": spans.words() if survived else None, "mutants": entries}
        return Verdict("fail" if survived else "pass", extra=extra)

    def _samples(self) -> Iterator[tuple[AuditCase, Data]]:
        for question in witnesses.anchors(self.questions):
            if data := next(self.marker.data_sets(question), None):
                yield question, data

    def _try(self, question: AuditCase, mutants: list[Mutant]) -> bool:
        """Whether one of them is still alive after this case."""
        left = [mutant for mutant in mutants if mutant not in self.caught]
        try:
            caught = self.marker.catches(question, Rules.of(question), left)
        except Stop as stopped:
            raise Stop(stopped.verdict._replace(message=f"in {question.case.id}, {stopped.verdict.message}")) from None
        self.caught |= dict.fromkeys(caught, question.case.id)
        return len(caught) < len(left)

    def _entry(self, mutant: Mutant, witness: witnesses.Witness | None) -> dict[str, Any]:
        entry = {"kind": mutant.kind, "description": mutant.words}
        if mutant in self.caught:
            return {**entry, "outcome": "caught", "case": self.caught[mutant]}
        if witness is None:
            return {**entry, "outcome": "unproven"}
        edits, case = fix(self.marker, self.paper, mutant, witness)
        advice = {"suite": witness.lead.question.workload.op.suite, "edits": edits, "case": case} if case else None
        return {**entry, "outcome": "survived", "witness": serialize.witness(witness), "fix": advice}
