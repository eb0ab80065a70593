"""The job that audits one spec, inside a worker: a verdict for each of its kernels."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

from opspec import devices
from opspec.audit import serialize, witnesses
from opspec.audit.cases import AuditCase, AuditedKernel
from opspec.audit.evaluate import MutantRunner, Rules
from opspec.audit.mutants import mutants_of
from opspec.audit.operators import Mutant, MutationInput
from opspec.audit.planning import AuditInput
from opspec.audit.suggest import fix
from opspec.job import Settings, WorkerContext
from opspec.plan.case import CaseGroup
from opspec.spec.errors import SpecError
from opspec.verdict import Stop, Verdict, skip, stop


def audit_group(group: CaseGroup, settings: Settings, ctx: WorkerContext) -> Iterator[Verdict]:
    device = devices.select(settings.device or "cpu")
    runner = MutantRunner(settings.seed, device, ctx)
    given: AuditInput = group.job_input
    for case in group.cases:
        start = time.perf_counter()
        try:
            audited = AuditedKernel.of(case.kernel, given.suites[case.kernel], given.selection, device.type)
            verdict = Audit(audited, runner).verdict()
        except Stop as stopped:
            verdict = stopped.verdict
        except SpecError as error:  # one that shows only on the kernel's own device, or in an added variant
            verdict = stop("input", str(error)).verdict
        yield verdict._replace(seconds=time.perf_counter() - start)


class Audit:
    def __init__(self, audited: AuditedKernel, runner: MutantRunner) -> None:
        self.audited, self.runner = audited, runner
        every = list(audited.cases())
        self.cases = [case for case in every if case.skip_reason is None]
        self.killed: dict[Mutant, str] = {}  # by the id of the case that did
        if not every:
            raise Stop(Verdict("skip", message="it has no case", code="no_case"))
        if not self.cases:
            raise skip(f"every case is skipped or expected to fail: {every[0].skip_reason}")
        if any(case.workload.op.golden is None for case in self.cases):
            raise stop("golden", "it has no golden to make wrong kernels of")

    def verdict(self) -> Verdict:
        samples = list(self._first_samples())
        if not samples:
            raise skip(self.runner.rejected)
        mutants = list(dict.fromkeys(mutant for _, data in samples for mutant in mutants_of(data)))
        for case, _ in samples:
            self._try(case, mutants)
        # Showing that a mutant survives takes every case, so first drop the mutants that are never wrong.
        left = [mutant for mutant in mutants if mutant not in self.killed]
        found = witnesses.find(self.runner, left, witnesses.candidates(self.audited, samples))
        if not (found or self.killed):
            raise skip("no wrong kernel could be told from the golden, so nothing is judged")
        likely = {witness.candidate.case.workload.variant for witness in found.values()}
        ranges = serialize.ValueRanges()
        for case in sorted(self.cases, key=lambda c: (c.workload.variant not in likely, witnesses.by_size(c))):
            if found.keys() <= self.killed.keys():
                break
            if self._try(case, list(found)):
                ranges.add(self.runner.mutation_inputs(case))
        entries = [self._entry(mutant, found.get(mutant)) for mutant in mutants]
        survived = not found.keys() <= self.killed.keys()
        extra = {"cases": len(self.cases), "inputs": ranges.words() if survived else None, "mutants": entries}
        return Verdict("fail" if survived else "pass", extra=extra)

    def _first_samples(self) -> Iterator[tuple[AuditCase, MutationInput]]:
        for case in witnesses.representatives(self.cases):
            if data := next(self.runner.mutation_inputs(case), None):
                yield case, data

    def _try(self, case: AuditCase, mutants: list[Mutant]) -> bool:
        """Whether one of them is still alive after this case."""
        left = [mutant for mutant in mutants if mutant not in self.killed]
        try:
            killed = self.runner.kills(case, Rules.of(case), left)
        except Stop as stopped:
            raise Stop(stopped.verdict._replace(message=f"in {case.planned.id}, {stopped.verdict.message}")) from None
        self.killed |= dict.fromkeys(killed, case.planned.id)
        return len(killed) < len(left)

    def _entry(self, mutant: Mutant, witness: witnesses.Witness | None) -> dict[str, Any]:
        entry = {"kind": mutant.kind, "description": mutant.words}
        if mutant in self.killed:
            return {**entry, "outcome": "caught", "case": self.killed[mutant]}
        if witness is None:
            return {**entry, "outcome": "unproven"}
        edits, killer = fix(self.runner, self.audited, mutant, witness)
        advice = {"suite": witness.candidate.case.workload.op.suite, "edits": edits, "case": killer} if killer else None
        return {**entry, "outcome": "survived", "witness": serialize.witness(witness), "fix": advice}
