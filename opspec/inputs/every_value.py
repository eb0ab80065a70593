"""The values of `every`."""

import torch
from torch import Tensor

from opspec.inputs.sampler import Sampler


def every_value(sampler: Sampler) -> Tensor:
    """Each bit pattern of a dtype of 8 or 16 bits, in order, and then from the start again."""
    patterns = torch.arange(sampler.count, device=sampler.generator.device)
    return patterns.to(torch.int8 if sampler.dtype.itemsize == 1 else torch.int16).view(sampler.dtype).to(sampler.work)
