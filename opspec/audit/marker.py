"""Put mutants before the judge of `opspec run`, on the data sets of `opspec run`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch

from opspec.audit.changes import Data
from opspec.audit.mutants import Mutant
from opspec.audit.paper import Question
from opspec.inputs.recipes import AGAIN, recipes
from opspec.judge.outputs import Tally, judge
from opspec.oracle.reference import Outputs
from opspec.run.blame import blamed
from opspec.run.call import check_scope
from opspec.run.job import Host
from opspec.run.trials import Trials
from opspec.spec.model import Output, Tolerances
from opspec.tensors import bits
from opspec.verdict import Stop, Verdict

KEPT_ELEMENTS = 2**20  # of the inputs whose data sets and oracles are held for the next question


class Rules(NamedTuple):
    """How outputs are judged."""

    outputs: Mapping[str, Output]
    tolerance: Tolerances

    @classmethod
    def of(cls, question: Question) -> Rules:
        return cls({output.name: output for output in question.cell.op.outputs}, question.tolerance)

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


class Marker:
    def __init__(self, seed: int, device: torch.device, host: Host) -> None:
        self.seed, self.device, self.host = seed, device, host
        self._kept: dict[tuple[str, str], tuple[Trials, dict[int, Data]]] = {}
        self._elements = 0
        self.rejected = ""  # the last reason why a data set could not be had

    def data_sets(self, question: Question) -> Iterator[Data]:
        """Raises Stop where `opspec run` would report an error."""
        cell = question.cell
        if (key := (cell.op.key, cell.key)) not in self._kept:
            self._elements += question.size
            if self._elements > KEPT_ELEMENTS:
                self._kept, self._elements = {}, question.size
            self._kept[key] = Trials(cell, self.seed, self.device, self.host), {}
        trials, made = self._kept[key]
        for recipe in (*recipes(cell), *([AGAIN] if cell.variant == "base" else [])):
            try:
                if recipe.number not in made:
                    made[recipe.number] = Data(trials.get(recipe))
            except Stop as stopped:
                if stopped.verdict.kind == "memory" or (stopped.verdict.status != "skip" and recipe != AGAIN):
                    raise
                self.rejected = stopped.verdict.message
            else:
                yield made[recipe.number]

    def failure(self, question: Question, data: Data, rules: Rules, mutant: Mutant) -> Verdict | None:
        """How the mutant fails on a data set on which the right answer passes."""
        self.host.enter("golden")
        changed = {name: t for name, t in mutant.change(data).items() if not _same_bits(t, data.right[name])}
        if not changed or (verdict := self._judged(question, data, rules, data.right | changed)) is None:
            return None
        if own := self._judged(question, data, rules, data.right):  # or every mutant would seem to be caught
            message = f"the golden's own answer does not pass: {own.message}"
            raise Stop(Verdict("error", "golden", message))
        return verdict

    def _judged(self, question: Question, data: Data, rules: Rules, got: Outputs) -> Verdict | None:
        scope = partial(check_scope, question.cell, question.case, data.reference.values, self.device)
        try:
            judge(got, data.trial.oracle, rules.outputs, rules.tolerance, scope, Tally())
        except Stop as stopped:
            if stopped.verdict.status != "fail":
                raise
            return stopped.verdict
        except Exception as error:
            raise blamed(error, "golden", "the outputs cannot be judged") from None
        return None

    def catches(self, question: Question, rules: Rules, mutants: Iterable[Mutant]) -> list[Mutant]:
        """Those that would fail this question's case."""
        left, caught = list(mutants), []
        for data in self.data_sets(question) if left else ():
            caught += [mutant for mutant in left if self.failure(question, data, rules, mutant)]
            if not (left := [mutant for mutant in left if mutant not in caught]):
                break
        return caught


def _same_bits(a: torch.Tensor, b: torch.Tensor) -> bool:
    return a.shape == b.shape and torch.equal(bits(a), bits(b))
