"""Judges mutants as `opspec run` judges kernels, on the same samples."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import torch

from opspec.audit.cases import AuditCase
from opspec.audit.operators import Mutant, MutationInput, Operator
from opspec.compare.outputs import Counts, compare_outputs
from opspec.containers import Values
from opspec.devices import for_golden
from opspec.execute.draws import judge_draws, redrawn
from opspec.execute.errors import verdict_from_exception
from opspec.execute.invocation import check_scope
from opspec.execute.samples import Samples
from opspec.execute.seeds import SEED
from opspec.inputs.sample_specs import AGAIN, sample_specs
from opspec.job import WorkerContext
from opspec.oracle.reference import Outputs
from opspec.spec.op import Output, Tolerances
from opspec.tensors import bits
from opspec.verdict import Stop, Verdict

KEPT_ELEMENTS = 2**20  # of the inputs whose samples and oracles are held for later cases
DRAWN_ELEMENTS = 2**16  # of the inputs of a random op whose draws are held


class Rules(NamedTuple):
    """How outputs are judged."""

    outputs: Mapping[str, Output]
    tolerance: Tolerances

    @classmethod
    def of(cls, case: AuditCase) -> Rules:
        return cls({output.name: output for output in case.workload.op.outputs}, case.tolerance)

    def auto(self) -> Rules:
        """Settings other than the form and its limits, such as `compute`, are kept."""

        def as_auto(table: Tolerances) -> Tolerances:
            return {
                key: replace(each, form="auto", rtol=0.0, atol=0.0, limit=0.0, may_miss=0.0)
                for key, each in table.items()
            }

        outputs = {name: replace(o, tolerance=o.tolerance and as_auto(o.tolerance)) for name, o in self.outputs.items()}
        return Rules(outputs, as_auto(self.tolerance))

    def unchecked(self) -> Rules:
        """An output that the spec ignores stays ignored."""
        outputs = {name: replace(each, check=None) if each.check else each for name, each in self.outputs.items()}
        return self._replace(outputs=outputs)


@contextmanager
def in_domain() -> Iterator[None]:
    """Ignores inputs that the golden rejects, as outside the op's domain. An OOM says nothing of the domain."""
    try:
        yield
    except Stop as stopped:
        if stopped.verdict.kind == "memory":
            raise


class MutantRunner:
    def __init__(self, seed: int, device: torch.device, ctx: WorkerContext) -> None:
        self.seed, self.device, self.ctx = seed, device, ctx
        self._kept: dict[tuple[str, str], tuple[Samples, dict[int, MutationInput]]] = {}
        self._elements = 0
        self._draws: tuple[MutationInput | None, dict[int, MutationInput]] = None, {}
        self.rejected = ""  # the last reason why a sample could not be made

    def mutation_inputs(self, case: AuditCase) -> Iterator[MutationInput]:
        """Raises Stop where `opspec run` would report an error."""
        workload = case.workload
        if (key := (workload.op.key, workload.key)) not in self._kept:
            self._elements += case.size
            if self._elements > KEPT_ELEMENTS:
                self._kept, self._elements = {}, case.size
            self._kept[key] = Samples(workload, self.seed, self.device, self.ctx), {}
        samples, made = self._kept[key]
        for sample_spec in (*sample_specs(workload), *([AGAIN] if workload.variant == "base" else [])):
            try:
                if sample_spec.number not in made:
                    made[sample_spec.number] = MutationInput(samples.get(sample_spec), workload)
            except Stop as stopped:
                if stopped.verdict.kind == "memory" or (stopped.verdict.status != "skip" and sample_spec != AGAIN):
                    raise
                self.rejected = stopped.verdict.message
            else:
                yield made[sample_spec.number]

    def failure(self, case: AuditCase, data: MutationInput, rules: Rules, mutant: Mutant) -> Verdict | None:
        """How the mutant fails on a sample on which the right answer passes."""
        self.ctx.enter("golden")
        changed = {name: t for name, t in mutant.change(data).items() if not _same_bits(t, data.right[name])}

        def wrong(each: MutationInput) -> Outputs:
            return each.right | (changed if each is data else mutant.change(each))

        if not changed or (verdict := self._judged(case, data, rules, wrong)) is None:
            return None
        if (judge := (case.planned, rules)) not in data.passes:  # or every mutant would seem to be killed
            if unchanged := self._judged(case, data, rules, attrgetter("right")):
                raise Stop(Verdict("error", "golden", f"the golden's own answer does not pass: {unchanged.message}"))
            data.passes.append(judge)
        return verdict

    def _drawn(self, case: AuditCase, data: MutationInput, values: Values) -> MutationInput:
        """One draw of a random op's golden, for a mutant to change. All mutants share those of the latest sample."""
        if self._draws[0] is not data:
            self._draws = data, {}
        kept, seed = self._draws[1], values[SEED]
        drawn = kept.get(seed) or MutationInput(redrawn(data.clean, values), case.workload)
        if case.size <= DRAWN_ELEMENTS and not case.workload.grad:  # a gradient is tested on other inputs with one seed
            kept[seed] = drawn
        return drawn

    def _judged(self, case: AuditCase, data: MutationInput, rules: Rules, kernel: Operator) -> Verdict | None:
        scope = partial(check_scope, case.workload, case.planned, data.reference.values, for_golden(self.device))
        judging = (rules.outputs, rules.tolerance, scope, Counts())
        try:
            if case.workload.op.random:
                judge_draws(lambda values: kernel(self._drawn(case, data, values)), case.workload, data.clean, *judging)
            else:
                compare_outputs(kernel(data), data.sample.oracle, *judging, data.sample.defined)
        except Stop as stopped:
            if stopped.verdict.status == "skip" and case.workload.op.random:  # the draws leave it open
                return None
            if stopped.verdict.status != "fail":
                raise
            return stopped.verdict
        except Exception as error:
            raise verdict_from_exception(error, "golden", "the outputs cannot be judged") from None
        return None

    def kills(self, case: AuditCase, rules: Rules, mutants: Iterable[Mutant]) -> list[Mutant]:
        """Those that would fail this case."""
        left, killed = list(mutants), []
        for data in self.mutation_inputs(case) if left else ():
            killed += [mutant for mutant in left if self.failure(case, data, rules, mutant)]
            if not (left := [mutant for mutant in left if mutant not in killed]):
                break
        return killed


def _same_bits(a: torch.Tensor, b: torch.Tensor) -> bool:
    return a.shape == b.shape and torch.equal(bits(a), bits(b))
