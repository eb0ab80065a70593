"""An example of a failure, in a form that can be sent to a worker."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from opspec.plan.case import Case, Workload

How = Literal["set", "whole", "digits"]  # set to a number, round to a whole number, or keep a few digits


class Simplification(NamedTuple):
    """Simpler values for a range of an input's elements, counted row by row."""

    name: str
    start: int
    stop: int
    how: How
    number: int = 0  # the value to set, or the significant digits to keep


class Example(NamedTuple):
    """One sample of one case. It holds no tensors, so it survives a worker that the kernel crashes."""

    workload: Workload
    case: Case
    number: int  # of the sample
    origin: Workload | None = None  # a larger workload, whose data is cut to this one's shapes
    corners: Mapping[str, tuple[int, ...]] = {}  # by input: where in the origin's data this one's starts
    simplifications: tuple[Simplification, ...] = ()
    earlier: Workload | None = None  # whose first sample the kernel is called on beforehand
    twice: bool = False  # the earlier call is on this workload, and its buffers are used again
