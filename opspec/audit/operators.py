"""Mutation operators: each turns the right outputs of a sample into wrong ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from opspec.containers import Values
from opspec.execute.samples import Sample
from opspec.oracle.reference import Outputs
from opspec.plan.case import Workload
from opspec.spec.op import is_passed
from opspec.spec.structures import BlockTable, Indices, Lengths
from opspec.tensors import bits, by_parts, computable, expands_to

OPERANDS = 3  # the inputs that get mutants of their own


class MutationInput:
    """One sample, and what a perfect kernel gives for it."""

    def __init__(self, sample: Sample, workload: Workload) -> None:
        self.sample, self.workload, self.reference = sample, workload, sample.oracle.reference
        self.passes: list[object] = []  # the cases and rules under which the right answer is known to pass
        self.clean = sample._replace(values=self.reference.values)  # without the garbage that only kernels get
        self.structures = {each.name: each.structure for each in workload.op.inputs}
        self.inputs = {
            name: t
            for name, t in self.reference.values.items()
            if isinstance(t, Tensor) and t.layout == torch.strided and name.isidentifier() and is_passed(name)
        }

    @cached_property
    def right(self) -> Outputs:
        return self._stored(self.reference.expected)

    def _stored(self, outputs: Outputs) -> Outputs:
        return {name: t.to(self.sample.oracle.dtypes[name]) for name, t in outputs.items()}

    def given(self, changed: Values) -> Outputs:
        """What that kernel gives for other inputs. Nothing, if the golden rejects them."""
        reference = self.reference
        return self._stored(reference.attempt({**reference.values, **changed}, reference.precision) or {})

    @property
    def results(self) -> Outputs:
        return {name: t for name, t in self.right.items() if not name.endswith(".grad")}

    @property
    def operands(self) -> list[tuple[str, Tensor]]:
        """Not those that say where to read, since a change that ignores their structure would make them invalid."""
        places = Lengths | Indices | BlockTable
        return [(name, t) for name, t in self.inputs.items() if not isinstance(self.structures.get(name), places)][
            :OPERANDS
        ]

    def called(self, name: str) -> str:
        """How a description refers to this output."""
        return name if len(self.right) > 1 and name != "out" else "its result"


Operator = Callable[[MutationInput], Outputs]  # the outputs that may differ from the right ones


@dataclass(frozen=True)
class Mutant:
    words: str = field(compare=False)  # completes "a kernel that ..."
    change: Operator = field(compare=False)
    target: str  # tells it from the others of its kind, whichever sample it was made from
    kind: str = ""


Mutants = Iterator[Mutant]


def altering(name: str, alter: Callable[[Tensor], Tensor], only: torch.dtype | None = None) -> Operator:
    """`alter` sees the real numbers of one output, in a dtype that has arithmetic."""

    def change(data: MutationInput) -> Outputs:
        if (t := data.right.get(name)) is None or only not in (None, t.dtype):
            return {}
        return {name: by_parts(alter, computable(t)).to(t.dtype)}

    return change


def misreading(name: str, alter: Callable[[Tensor], Tensor]) -> Operator:
    def change(data: MutationInput) -> Outputs:
        if (t := data.inputs.get(name)) is None:
            return {}
        read = alter(computable(t)).to(t.dtype)
        return {} if torch.equal(bits(read), bits(t)) else data.given({name: read})

    return change


def returning(name: str, operands: tuple[str, ...], combine: Callable[..., Tensor]) -> Operator:
    def change(data: MutationInput) -> Outputs:
        if name not in data.right or not data.inputs.keys() >= set(operands):
            return {}
        made, right = combine(*(computable(data.inputs[each]) for each in operands)), data.right[name]
        made = made.expand(right.shape) if expands_to(made, right.shape) else made
        return {name: made.to(right.dtype).contiguous()}

    return change
