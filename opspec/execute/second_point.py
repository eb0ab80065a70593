"""Inputs near a sample's own. With one seed at both, a gradient must explain the change in the result."""

from __future__ import annotations

from collections.abc import Collection

import torch
from torch import Tensor

from opspec.containers import Values, leaves, mapped
from opspec.execute.invocation import UPSTREAM, WEIGHT
from opspec.tensors import widened

STEP = 1 / 8  # short enough for the trapezoid rule, and long enough to show beside 16-bit rounding


class SecondPoint:
    def __init__(self, values: Values, outputs: Collection[str]) -> None:
        self._first = first = {key: t for key, t in leaves(values) if t.layout == torch.strided}
        self.inputs: dict[str, Tensor] = {}  # those that differ, by their names among the values
        self.factors: dict[str, Tensor] = {}  # each result's upstream gradient, and the step in each gradient's input
        for name in outputs:
            owner = name.removesuffix(".grad")
            if owner == name and UPSTREAM + name in first:
                self.factors[name] = first[UPSTREAM + name]
            for key in first.keys() & {owner, WEIGHT + owner} if owner != name else ():
                # A step towards the next element in the row stays within the input's domain, and keeps the row's sum.
                t = widened(first[key])
                self.inputs[key] = (t + STEP * (t.roll(1, -1 if t.ndim else ()) - t)).to(first[key].dtype)
                self.factors[name] = widened(self.inputs[key]) - t

    def of(self, values: Values) -> Values:
        """What differs from the sample's own values, such as the garbage that only a kernel gets, stays as it is."""
        moved = {}
        for key, t in ((key, t) for key, t in leaves(values) if key in self.inputs):
            first, second = self._first[key].to(t.device), self.inputs[key].to(t)
            moved[id(t)] = torch.where(t == first, second, t)
        changed: Values = mapped(lambda t: moved.get(id(t), t), values)
        return changed
