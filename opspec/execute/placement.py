"""The devices on which a workload's inputs are drawn, its golden runs, and its outputs are judged."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch

from opspec import devices
from opspec.containers import Values, moved
from opspec.plan.case import Workload
from opspec.tensors import CPU

JUDGED_ON_HOST = 2**17  # elements


class Placement(NamedTuple):
    kernel: torch.device  # the run's
    inputs: torch.device  # it has float64, as that of the outputs does
    golden: torch.device
    outputs: torch.device

    def near(self, values: Values) -> Values:
        """On the device of the outputs."""
        return values if self.kernel == CPU else moved(values, self.outputs)


def placement_of(workload: Workload, device: torch.device) -> Placement:
    """Workers take turns on a device, so each wait for it is dear. Small results are judged on the host."""
    inputs, golden = devices.for_golden(device), devices.golden_device(device, workload.op.promote)
    small = sum(map(math.prod, workload.shapes.values())) <= JUDGED_ON_HOST
    return Placement(device, inputs, golden, CPU if small else inputs)
