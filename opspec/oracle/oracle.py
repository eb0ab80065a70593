"""All that is known of the right answer for one sample. Everything dear is worked out when first asked for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from opspec.oom import may_be_oom
from opspec.oracle.op_traits import UNPROBED, FanIn, Probes, fan_in, rounding_operations
from opspec.oracle.perturbation import Perturbations
from opspec.oracle.reference import Reference
from opspec.tensors import inexact, leaves
from opspec.verdict import Stop


@dataclass
class Oracle:
    reference: Reference
    dtypes: Mapping[str, torch.dtype]  # that the kernel's outputs must have
    probes: Probes

    def rounding(self) -> frozenset[Any]:
        """The golden's operations that round."""
        traits, key = self.probes.traits(), ("rounding", self.reference.giant)
        if key not in traits:
            traits[key] = rounding_operations(self.probes.varied(), self.probes.promote, self.reference.giant)
        return frozenset(traits[key])

    @cached_property
    def perturbations(self) -> Perturbations:
        return Perturbations(self.reference, self.rounding)

    @cached_property
    def fans(self) -> dict[str, FanIn]:
        reference = self.reference
        # Where indices or masks steer the sums, or the golden's precision limits the probe, the data counts.
        shared = reference.precision and all(inexact(t.dtype) for _, t in leaves(reference.values))
        traits = self.probes.traits() if shared else {}
        if "fan-in" not in traits:
            try:
                traits["fan-in"] = fan_in(reference, self.probes.ordinary())
            except (Exception, Stop) as error:
                if may_be_oom(error) and not reference.giant:
                    raise
        return traits.get("fan-in") or fan_in(reference, {})

    def order_matters(self, name: str) -> bool | None:
        """Whether there are three operands or more to combine, so that correct kernels differ in what overflows.

        None if only the probes could tell, and they did not fit.
        """
        operands = len(self.reference.floats)
        if self.fans[name].reduces or operands > 2:
            return True
        if operands < 2:
            return False
        return None if UNPROBED in self.rounding() else len(self.rounding()) > 1
