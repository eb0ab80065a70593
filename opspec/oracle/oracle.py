"""All that is known of the right answer for one sample. Everything dear is worked out when first asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch import Tensor

from opspec.containers import Values, leaves, mapped
from opspec.oom import may_be_oom
from opspec.oracle.op_traits import FEW, UNPROBED, Probes, fan_in, moved, rounding_operations
from opspec.oracle.reference import Reference
from opspec.tensors import inexact, widened
from opspec.verdict import Stop, stop

T = TypeVar("T")
LONG_LIST = 8  # tensors


@dataclass
class Oracle:
    reference: Reference
    dtypes: Mapping[str, torch.dtype]  # that the kernel's outputs must have
    probes: Probes

    def _trait(self, key: object, find: Callable[[], T]) -> T:
        traits = self.probes.traits()
        if (key := (key, self.reference.giant)) not in traits:
            traits[key] = find()
        found: T = traits[key]
        return found

    def rounding(self) -> frozenset[Any]:
        """The golden's operations that round."""
        probes, giant = self.probes, self.reference.giant
        return self._trait("rounding", lambda: rounding_operations(probes.varied(), probes.promote, giant))

    def _run(self, values: Values) -> list[Tensor]:
        return list((self.reference.attempt(values, self.reference.precision) or {}).values())

    @cached_property
    def _ordinary(self) -> tuple[Values, list[Tensor]]:
        """Inputs of ordinary floats, and the outputs for them. Indices and masks stay the sample's own."""
        reference, plain = self.reference, {}
        try:
            plain = {} if reference.giant else dict(leaves(self.probes.ordinary()))
        except (Exception, Stop) as error:
            if may_be_oom(error):
                raise
        twins = {id(t): plain.get(name, t) for name, t in leaves(reference.values)}

        def replaced(t: Tensor) -> Tensor:
            if not (inexact(t.dtype) and twins[id(t)].shape == t.shape):
                return t
            return (widened(twins[id(t)]) if reference.precision else twins[id(t)].to(t.dtype)).to(t.device)

        values = mapped(replaced, reference.values)
        return values, self._run(values)

    def terms(self, name: str) -> float:
        """How many inputs meet in one element of an output."""

        def find() -> dict[str, float]:
            values, before = self._ordinary
            # Each tensor costs two runs over them all, so a long list's largest stands for it, and for all outputs.
            lists = {key: [t for _, t in leaves(value)] for key, value in values.items() if type(value) is list}
            largest = {key: max(each, key=torch.numel) for key, each in lists.items() if len(each) > LONG_LIST}
            found = [*map(max, zip(*fan_in(self._run, values, before, {**values, **largest}), strict=True))]
            return dict(zip(self.reference.expected, [max(found) if largest else n for n in found], strict=False))

        steered = not self.reference.precision or any(not inexact(t.dtype) for _, t in leaves(self.reference.values))
        return (self.reference.once if steered else self._trait)("terms", find).get(name, 1.0)

    def summed_axes(self, name: str) -> list[int]:
        """The axes of an input along which two places reach the same element of an output."""

        def sums(t: Tensor, axis: int) -> bool:
            one, other = (moved(self._run, *self._ordinary, t, (*[slice(None)] * axis, i)) for i in (0, 1))
            return any((a & b).any() for a, b in zip(one, other, strict=True))

        def find() -> list[int]:
            t = dict(leaves(self._ordinary[0]))[name]
            return [axis for axis, size in enumerate(t.shape) if size > 1 and sums(t, axis)]

        return self._trait(("axes", name), find)

    def has_steps(self) -> bool:
        """Whether it combines several inputs in several steps, which a kernel may take in another order."""
        operands = len(self.reference.floats)
        if operands == 2 and UNPROBED in self.rounding():
            message = "the case does not fit in memory: only the probes could tell whether an overflow explains it"
            raise stop("memory", message, "memory")
        return operands > 2 or (operands == 2 and len(self.rounding()) > 1)

    def order_matters(self, name: str) -> bool:
        """Whether correct kernels can differ in what overflows."""
        return self.terms(name) > FEW or self.has_steps()
