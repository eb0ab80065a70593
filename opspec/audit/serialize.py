"""Samples and witnesses, as text for the report."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from opspec.audit.operators import MutationInput
from opspec.audit.witnesses import Witness
from opspec.tensors import computable, parts


class ValueRanges:
    """The range of values that each input has held."""

    def __init__(self) -> None:
        self._ends: dict[str, set[float]] = defaultdict(set)
        self._odd: dict[str, set[str]] = defaultdict(set)

    def add(self, mutation_inputs: Iterable[MutationInput]) -> ValueRanges:
        for name, t in (item for data in mutation_inputs for item in data.inputs.items() if item[1].numel()):
            t = parts(computable(t)).double()
            low, high = float(t.nan_to_num(*[math.inf] * 3).min()), float(t.nan_to_num(*[-math.inf] * 3).max())
            self._ends[name] |= {low, high} if low <= high else set()
            self._odd[name] |= {word for word, found in (("inf", t.isinf()), ("NaN", t.isnan())) if found.any()}
        return self

    def words(self) -> dict[str, str]:
        return {name: " and ".join([*_between(ends), *sorted(self._odd[name])]) for name, ends in self._ends.items()}


def _between(ends: set[float]) -> list[str]:
    return [f"{min(ends):.3g} to {max(ends):.3g}"] if len(ends) > 1 else [f"only {end:.3g}" for end in ends]


def witness(found: Witness) -> dict[str, Any]:
    """Numbers are text, since JSON has no NaN."""
    workload, evidence = found.candidate.case.workload, found.verdict.evidence
    inputs = ValueRanges().add([found.data]).words()
    message = found.verdict.message.partition("\n")[0]
    if evidence and evidence.samples:
        place, aligned, got, wanted, _ = evidence.samples[0]
        element = evidence.output + (f"[{', '.join(map(str, place))}]" if place else "")
        gave = "is never written" if found.verdict.kind == "unwritten" else f"is {got}"
        message = f"{element} {gave}, and should be {wanted}"
        if found.verdict.kind != "unwritten":
            inputs |= {name: value for name, value in aligned.items() if name in inputs}
    return {
        "dtype": workload.dtype,
        "shapes": {name: list(t.shape) for name, t in found.data.inputs.items()},
        "attrs": {name: str(value) for name, value in workload.attrs.items()},
        "variant": workload.variant,
        "inputs": inputs,
        "message": message,
    }
