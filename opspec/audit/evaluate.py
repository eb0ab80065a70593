"""Put mutants before the judge of `opspec run`, on the samples of `opspec run`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch

from opspec.audit.cases import AuditCase
from opspec.audit.mutants import Mutant
from opspec.audit.operators import Data
from opspec.compare.outputs import Counts, compare_outputs
from opspec.execute.errors import verdict_from_exception
from opspec.execute.invocation import check_scope
from opspec.execute.samples import Samples
from opspec.inputs.sample_specs import AGAIN, sample_specs
from opspec.job import WorkerContext
from opspec.oracle.reference import Outputs
from opspec.spec.op import Output, Tolerances
from opspec.tensors import bits
from opspec.verdict import Stop, Verdict

KEPT_ELEMENTS = 2**20  # of the inputs whose samples and oracles are held for the next question


class Rules(NamedTuple):
    """How outputs are judged."""

    outputs: Mapping[str, Output]
    tolerance: Tolerances

    @classmethod
    def of(cls, question: AuditCase) -> Rules:
        return cls({output.name: output for output in question.workload.op.outputs}, question.tolerance)

    def auto(self) -> Rules:
        """What the kernel admits to, such as `compute`, stays."""

        def plain(table: Tolerances) -> Tolerances:
            return {key: replace(each, form="auto", rtol=0.0, atol=0.0, ulp=0.0) for key, each in table.items()}

        outputs = {
            name: replace(output, tolerance=output.tolerance and plain(output.tolerance))
            for name, output in self.outputs.items()
        }
        return Rules(outputs, plain(self.tolerance))

    def unchecked(self) -> Rules:
        """An output that the spec ignores stays ignored."""
        outputs = {name: replace(each, check=None) if each.check else each for name, each in self.outputs.items()}
        return self._replace(outputs=outputs)


@contextmanager
def in_domain() -> Iterator[None]:
    """What the golden rejects is outside the op's domain. What it has no memory for is not."""
    try:
        yield
    except Stop as stopped:
        if stopped.verdict.kind == "memory":
            raise


class MutantRunner:
    def __init__(self, seed: int, device: torch.device, ctx: WorkerContext) -> None:
        self.seed, self.device, self.ctx = seed, device, ctx
        self._kept: dict[tuple[str, str], tuple[Samples, dict[int, Data]]] = {}
        self._elements = 0
        self.rejected = ""  # the last reason why a sample could not be had

    def data_sets(self, question: AuditCase) -> Iterator[Data]:
        """Raises Stop where `opspec run` would report an error."""
        workload = question.workload
        if (key := (workload.op.key, workload.key)) not in self._kept:
            self._elements += question.size
            if self._elements > KEPT_ELEMENTS:
                self._kept, self._elements = {}, question.size
            self._kept[key] = Samples(workload, self.seed, self.device, self.ctx), {}
        samples, made = self._kept[key]
        for sample_spec in (*sample_specs(workload), *([AGAIN] if workload.variant == "base" else [])):
            try:
                if sample_spec.number not in made:
                    made[sample_spec.number] = Data(samples.get(sample_spec))
            except Stop as stopped:
                if stopped.verdict.kind == "memory" or (stopped.verdict.status != "skip" and sample_spec != AGAIN):
                    raise
                self.rejected = stopped.verdict.message
            else:
                yield made[sample_spec.number]

    def failure(self, question: AuditCase, data: Data, rules: Rules, mutant: Mutant) -> Verdict | None:
        """How the mutant fails on a sample on which the right answer passes."""
        self.ctx.enter("golden")
        changed = {name: t for name, t in mutant.change(data).items() if not _same_bits(t, data.right[name])}
        if not changed or (verdict := self._judged(question, data, rules, data.right | changed)) is None:
            return None
        if own := self._judged(question, data, rules, data.right):  # or every mutant would seem to be caught
            message = f"the golden's own answer does not pass: {own.message}"
            raise Stop(Verdict("error", "golden", message))
        return verdict

    def _judged(self, question: AuditCase, data: Data, rules: Rules, actual: Outputs) -> Verdict | None:
        scope = partial(check_scope, question.workload, question.case, data.reference.values, self.device)
        try:
            compare_outputs(actual, data.sample.oracle, rules.outputs, rules.tolerance, scope, Counts())
        except Stop as stopped:
            if stopped.verdict.status != "fail":
                raise
            return stopped.verdict
        except Exception as error:
            raise verdict_from_exception(error, "golden", "the outputs cannot be judged") from None
        return None

    def catches(self, question: AuditCase, rules: Rules, mutants: Iterable[Mutant]) -> list[Mutant]:
        """Those that would fail this question's case."""
        left, caught = list(mutants), []
        for data in self.data_sets(question) if left else ():
            caught += [mutant for mutant in left if self.failure(question, data, rules, mutant)]
            if not (left := [mutant for mutant in left if mutant not in caught]):
                break
        return caught


def _same_bits(a: torch.Tensor, b: torch.Tensor) -> bool:
    return a.shape == b.shape and torch.equal(bits(a), bits(b))
