"""One sample of one case, described without tensors, so that it outlives a worker that it kills."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from opspec.plan.case import Case, Workload

SECOND_CALL = -1  # the number of the sample that `base` gets in the buffers of its first
NO_SUCH_DATA = "the case has no such sample"
How = Literal["set", "whole", "digits"]


class Change(NamedTuple):
    """Simpler values for a run of an input's elements, counted row by row."""

    name: str
    start: int
    stop: int
    how: How
    number: int = 0  # the value to set, or the significant digits to keep


class Example(NamedTuple):
    workload: Workload
    case: Case
    number: int  # of the sample
    origin: Workload | None = None  # a larger workload, whose data is cut to this one's shapes
    corners: Mapping[str, tuple[int, ...]] = {}  # by input: where in the origin's data this one's starts
    changes: tuple[Change, ...] = ()
    earlier: Workload | None = None  # whose first sample the kernel is called on beforehand
    twice: bool = False  # the earlier call is on this workload, and its buffers are used again


class Order(NamedTuple):
    """What a worker is to do with an example."""

    task: Literal["call", "show", "save", "script"]
    example: Example
    fresh: bool = False  # in a process that has called nothing yet
    folder: Path | None = None  # for `save` and `script`
    about: Mapping[str, Any] = {}  # what a dump's manifest says of the failure
    call: bool = True  # whether `save` may call the kernel, for its output
