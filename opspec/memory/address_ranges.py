"""Reserved ranges of a GPU's addresses, with memory behind only some of them. Any other access there faults."""

from __future__ import annotations

import struct
import weakref
from contextlib import ExitStack
from typing import NamedTuple

import torch
from torch import Tensor

from opspec.memory.cuda_driver import call, made

PAGE = 2**21  # bytes; the driver maps nothing smaller
_PINNED, _ON_DEVICE, _READ_WRITE = 1, 1, 3


class Mapping(NamedTuple):
    """One piece of memory that appears `copies` times, `step` apart. All are in bytes, and multiples of `PAGE`."""

    device: torch.device
    size: int
    margin: int  # reserved before the first copy, and after the last
    copies: int = 1
    step: int = 0


class _Range:
    def __init__(self, mapping: Mapping) -> None:
        device, size, margin, copies, step = self.mapping = mapping
        properties = struct.pack("4i16x", _PINNED, 0, _ON_DEVICE, device.index)  # CUmemAllocationProp
        access = struct.pack("3i", _ON_DEVICE, device.index, _READ_WRITE)  # CUmemAccessDesc
        total = 2 * margin + (copies - 1) * step + size
        with ExitStack() as undo:
            reserved = made("cuMemAddressReserve", total, PAGE, 0, 0)
            undo.callback(call, "cuMemAddressFree", reserved, total)
            memory = made("cuMemCreate", size, properties, 0)
            undo.callback(call, "cuMemRelease", memory)
            self.start = reserved + margin
            for address in (self.start + copy * step for copy in range(copies)):
                call("cuMemMap", address, size, 0, memory, 0)
                undo.callback(call, "cuMemUnmap", address, size)
                call("cuMemSetAccess", address, size, access, 1)
            self.free = undo.pop_all().close


class _Lease:
    """torch keeps this alive for as long as a tensor over its bytes lives: a kernel may have kept one."""

    def __init__(self, start: int, size: int) -> None:
        self.__cuda_array_interface__ = {"shape": (size,), "typestr": "|u1", "data": (start, False), "version": 2}


_idle: list[_Range] = []


def _take(mapping: Mapping) -> _Range:
    """Single pages are kept for later calls, since the driver maps for one process at a time."""
    for each in _idle:
        if each.mapping == mapping:
            _idle.remove(each)
            return each
    for each in [each for each in _idle if each.mapping.size * each.mapping.copies > PAGE]:
        torch.cuda.synchronize(each.mapping.device)
        _idle.remove(each)
        each.free()
    return _Range(mapping)


def bytes_in(mapping: Mapping, offset: int, size: int) -> Tensor:
    """`offset` counts from the start of the first copy. Raises `DriverError`."""
    taken = _take(mapping)
    lease = _Lease(taken.start + offset, size)
    weakref.finalize(lease, _idle.append, taken)
    return torch.as_tensor(lease, device=mapping.device)
