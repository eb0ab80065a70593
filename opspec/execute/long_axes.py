"""Limits for the cases of `many`. Their inputs are small, but the work may grow with the square of the long axis."""

from __future__ import annotations

import resource
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import psutil
import torch

from opspec import devices
from opspec.backends import launching
from opspec.plan.case import Workload
from opspec.tensors import CPU
from opspec.verdict import Stop, skip

HOST_BYTES = 2**31
INTERPRETED_PROGRAMS = 2**12  # each takes a millisecond or more


def limited(workload: Workload, device: torch.device) -> AbstractContextManager[None]:
    return _limits(device) if workload.may_be_slow else nullcontext()


@contextmanager
def _limits(device: torch.device) -> Iterator[None]:
    """Linux grants memory that it does not have, so without a limit such a case could stall the whole machine."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux" and devices.for_golden(device) == CPU and before[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + HOST_BYTES, before[1]))
    launching.most_programs = INTERPRETED_PROGRAMS
    try:
        yield
    except Stop as stopped:
        if stopped.verdict.kind != "memory":
            raise
        raise skip("the size that `many` made needs too much memory") from None
    finally:
        launching.most_programs = None
        resource.setrlimit(resource.RLIMIT_DATA, before)
