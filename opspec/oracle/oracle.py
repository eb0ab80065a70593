"""All that is known of the right answer for one sample. Everything dear is worked out when first asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from opspec.oracle.op_traits import UNPROBED, FanIn
from opspec.oracle.perturbation import Perturbations
from opspec.oracle.reference import Reference


@dataclass
class Oracle:
    reference: Reference
    dtypes: Mapping[str, torch.dtype]  # that the kernel's outputs must have
    rounding: Callable[[], frozenset[Any]]  # the golden's operations that round
    fan_in: Callable[[Reference], dict[str, FanIn]]

    @cached_property
    def perturbations(self) -> Perturbations:
        return Perturbations(self.reference, self.rounding)

    @cached_property
    def fans(self) -> dict[str, FanIn]:
        return self.fan_in(self.reference)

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
