"""A run of elements with a guard band on each side, on the host or on a device."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from opspec.memory import guard_pages
from opspec.memory.poison import Role, pattern, word
from opspec.tensors import CPU, INTEGER_OF_SIZE, bits

HOST_BAND = 1024  # bytes before; after, the fence follows within ALIGNMENT bytes
DEVICE_BAND = 2**16
ALIGNMENT = 64


class StrayAccess(NamedTuple):
    element: int  # counted from the buffer's first: negative before it
    wrote: bool


class Buffer(Protocol):
    body: Tensor  # flat; its storage is no larger, where the device allows

    def snapshot(self) -> Any: ...
    def matches(self, snapshot: Any) -> bool: ...
    def stray_access(self) -> StrayAccess | None: ...
    def is_touched(self, snapshot: Any) -> Tensor | bool:
        """Whether it differs from a snapshot or, given none, shows a stray access. Does not wait for a device."""

    def release(self) -> None: ...


@cache
def _host_band(role: Role, dtype: torch.dtype) -> bytes:
    one = pattern(role, dtype)
    return one * (HOST_BAND // len(one))


class HostBuffer:
    __slots__ = ("_band", "_end", "_slab", "_start", "body")

    def __init__(self, count: int, dtype: torch.dtype, around: Role, inside: Role | None, offset: int) -> None:
        itemsize = dtype.itemsize
        size = count * itemsize
        self._slab = slab = guard_pages.take(size + HOST_BAND + ALIGNMENT)
        start = slab.end - size
        if offset != 1:
            start -= start % ALIGNMENT
        elif (start + itemsize) % 16 == 0 and itemsize < 16:
            start -= itemsize  # flush against the fence, unless that would align the view after all
        self._start, self._end, self._band = start, start + size, _host_band(around, dtype)
        slab.memory[start - HOST_BAND : start] = self._band
        slab.memory[self._end : slab.end] = self._band[: slab.end - self._end]
        if not count:
            self.body = torch.empty(0, dtype=dtype)
            return
        self.body = torch.frombuffer(slab.memory, dtype=dtype, count=count, offset=start)
        if inside is not None:
            bits(self.body).fill_(word(inside, dtype))

    def snapshot(self) -> bytes:
        return self._slab.memory[self._start - HOST_BAND : self._slab.end]

    def matches(self, snapshot: Any) -> bool:
        return self._slab.touched is None and bool(self.snapshot() == snapshot)

    def stray_access(self) -> StrayAccess | None:
        slab, itemsize = self._slab, self.body.element_size()
        for first, last in ((self._end, slab.end), (self._start - HOST_BAND, self._start)):
            band = slab.memory[first:last]
            if not self._band.startswith(band):
                byte = next(i for i, value in enumerate(band) if value != self._band[i])
                return StrayAccess((first + byte - self._start) // itemsize, wrote=True)
        if slab.touched is None:
            return None
        return StrayAccess((slab.touched - self._start) // itemsize, slab.fence_was_written())

    def is_touched(self, snapshot: Any) -> bool:
        return self.stray_access() is not None if snapshot is None else not self.matches(snapshot)

    def release(self) -> None:
        guard_pages.give_back(self._slab)


class DeviceBuffer:
    __slots__ = ("_around", "_band", "_parts", "_whole", "body")

    def __init__(self, count: int, dtype: torch.dtype, around: Role, inside: Role | None, device: torch.device) -> None:
        width = len(pattern(around, dtype))
        self._parts, self._band, self._around = dtype.itemsize // width, DEVICE_BAND // width, word(around, dtype)
        words = count * self._parts
        self._whole = torch.full((words + 2 * self._band,), self._around, dtype=INTEGER_OF_SIZE[width], device=device)
        middle = self._whole[self._band : self._band + words]
        if inside not in (None, around):
            middle.fill_(word(inside, dtype))
        self.body = middle.view(dtype)
        if device.type == "cuda":  # elsewhere a storage is more than an address, and cannot be cut
            storage = self._whole.untyped_storage()[DEVICE_BAND : DEVICE_BAND + words * width]
            self.body = self.body.new_zeros(0).set_(storage, 0, (count,), (1,))

    def snapshot(self) -> Tensor:
        return self._whole.clone()

    def matches(self, snapshot: Any) -> bool:
        return torch.equal(self._whole, snapshot)

    def _changed_bands(self) -> Tensor:
        return self._whole.as_strided((2, self._band), (len(self._whole) - self._band, 1)) != self._around

    def is_touched(self, snapshot: Any) -> Tensor:
        return (self._changed_bands() if snapshot is None else self._whole != snapshot).any()

    def stray_access(self) -> StrayAccess | None:
        words, changed = len(self._whole) - 2 * self._band, self._changed_bands()
        if not changed.any():
            return None
        after, place = changed.nonzero()[0].tolist()
        return StrayAccess((place + (words if after else -self._band)) // self._parts, wrote=True)

    def release(self) -> None:
        """torch's allocator reuses the memory once no tensor refers to it."""


def new_buffer(
    count: int, dtype: torch.dtype, device: torch.device, around: Role, inside: Role | None, offset: int = 0
) -> Buffer:
    """`offset` is the storage offset of the view that will be laid over it."""
    if device == CPU:
        return HostBuffer(count, dtype, around, inside, offset)
    return DeviceBuffer(count, dtype, around, inside, device)
