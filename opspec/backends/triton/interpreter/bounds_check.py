"""Checks each lane of an interpreted load or store against the tensor that its pointer came from."""

from __future__ import annotations

import inspect
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import FrameType
from typing import NamedTuple

import numpy as np
import torch

from opspec.backends.triton.interpreter.floats import Array
from opspec.verdict import Stop, stop

NOT_THE_USERS = ("triton.", "opspec.backends.", "numpy.")  # modules


class Origin(NamedTuple):
    """A tensor that a launch was given. The limits are its storage's: a kernel may reach past a view that it made."""

    name: str
    start: int
    size: int  # in bytes
    pointer: int

    @classmethod
    def of(cls, name: str, tensor: torch.Tensor) -> Origin:
        storage = tensor.untyped_storage()
        return cls(name, storage.data_ptr(), storage.nbytes(), tensor.data_ptr())


def check(origin: Origin, addresses: Array, mask: Array, itemsize: int, writes: bool) -> None:
    # Unsigned, so an address before the start wraps around to a large offset.
    outside = (addresses - np.uint64(origin.start) >= max(origin.size - itemsize + 1, 0)) & mask
    if outside.any():
        raise _out_of_bounds(origin, addresses[outside].astype(np.int64), itemsize, writes)


def _out_of_bounds(origin: Origin, addresses: Array, itemsize: int, writes: bool) -> Stop:
    lowest, highest, end = int(addresses.min()), int(addresses.max()), origin.start + origin.size
    if lowest < origin.start:
        address, side, distance = lowest, "before the start", origin.pointer - lowest
    else:
        address, side, distance = highest, "past the end", highest + itemsize - end
    count = -(-distance // itemsize)
    place, verb = user_line(), "writes" if writes else "reads"
    message = (
        f"{place} {verb} up to {count} element{'s' * (count != 1)} {side} of {origin.name}"
        f" (offset {(address - origin.pointer) // itemsize}; it holds {(end - origin.pointer) // itemsize})"
        f"\nno mask keeps {addresses.size} lane{'s' * (addresses.size != 1)} of this access inside the tensor"
    )
    return stop("overrun" if writes else "overread", message, f"{place} {verb} {side} of {origin.name}")


def user_line(frames: Iterable[tuple[FrameType, int]] = ()) -> str:
    """The first of `frames` (by default the stack, innermost first) that is not Triton's, NumPy's or opspec's."""
    for frame, line in frames or traceback.walk_stack(inspect.currentframe()):
        if not str(frame.f_globals.get("__name__")).startswith(NOT_THE_USERS):
            return f"{Path(frame.f_code.co_filename).name}:{line}"
    return "the kernel"
