"""What Triton's interpreter tells the checks of conflicts between programs, and the schedules that they can ask for.

Left alone, it runs programs one by one in the order of their ids. A GPU promises no order.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from random import Random
from typing import NamedTuple


class Touch(NamedTuple):
    place: str  # "file.py:line"
    verb: str
    program: tuple[int, ...]


class Conflict(NamedTuple):
    """Two programs of one launch touch one address, and one of them writes. It may be harmless."""

    kernel: object
    element: str  # such as "out_ptr[3]"
    first: Touch
    second: Touch
    synchronised: bool  # an atomic after the first and one before the second share an address, as with a lock
    scatter: bool  # one store with indices from memory: where they repeat, any winner is right


class Schedule(NamedTuple):
    reverse: Collection[object] = ()  # the kernels whose programs run last to first
    delay: Collection[object] = ()  # those whose stores stay unseen by other programs until an atomic publishes them
    shuffle: Random | None = None  # of every kernel's programs, and of the lanes of each atomic
    serial_dots: bool = False  # slower, but BLAS sums a row in an order that depends on its place in the tile


IN_ORDER = Schedule()
current = IN_ORDER
# Those of all launches since it was last cleared, one for each pair of lines and each way in which they conflict.
conflicts: dict[object, Conflict] = {}
# Each kernel's `num_warps` at its last launch. It sets the order of a sum on a GPU, and changes nothing here.
warps: dict[object, object] = {}


@contextmanager
def following(schedule: Schedule) -> Iterator[None]:
    global current
    current = schedule
    try:
        yield
    finally:
        current = IN_ORDER
