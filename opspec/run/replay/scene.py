"""One data set of one case, described without tensors, so that it outlives a worker that it kills."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from opspec.plan.case import Case, Cell

SECOND_CALL = -1  # the number of the data set that `base` gets in the buffers of its first
NO_SUCH_DATA = "the case has no such data set"
How = Literal["set", "whole", "digits"]


class Change(NamedTuple):
    """Simpler values for a run of an input's elements, counted row by row."""

    name: str
    start: int
    stop: int
    how: How
    number: int = 0  # the value to set, or the significant digits to keep


class Scene(NamedTuple):
    cell: Cell
    case: Case
    number: int  # of the data set
    origin: Cell | None = None  # a larger cell, whose data is cut to this one's shapes
    corners: Mapping[str, tuple[int, ...]] = {}  # by input: where in the origin's data this one's starts
    changes: tuple[Change, ...] = ()
    earlier: Cell | None = None  # whose first data set the kernel is called on beforehand
    twice: bool = False  # the earlier call is on this cell, and its buffers are used again


class Order(NamedTuple):
    """What a worker is to do with a scene."""

    task: Literal["call", "show", "save", "script"]
    scene: Scene
    fresh: bool = False  # in a process that has called nothing yet
    folder: Path | None = None  # for `save` and `script`
    about: Mapping[str, Any] = {}  # what a dump's manifest says of the failure
    call: bool = True  # whether `save` may call the kernel, for its output
