"""Tensors whose rows lie billions of elements apart, in little more memory than the rows themselves take."""

from __future__ import annotations

import math
import mmap
import sys
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from opspec.containers import Values
from opspec.memory import address_ranges
from opspec.memory.arena import Arena
from opspec.memory.cuda_driver import DriverError
from opspec.memory.poison import Role, word
from opspec.tensors import CPU, bits, extent
from opspec.verdict import skip

SPARSE = 2**30  # elements; no tensor of a `far` case spans so many, unless its rows lie far apart
_GAP = 16  # elements between near rows, which so keep their alignment
_WRAP = 2**31  # elements; a signed offset that wraps leads at most so far before the start
_MAP_NORESERVE = 0x4000 if sys.platform == "linux" else 0  # `mmap` names it from Python 3.13


class Rows(NamedTuple):
    """A shape, seen as rows: each is a dense slice of the axes after `axis`."""

    shape: tuple[int, ...]
    axis: int
    wide: bool = False  # when they are far, the stride itself needs over 32 bits, and not only its multiples

    @property
    def number(self) -> int:
        return math.prod(self.shape[: self.axis + 1])

    @property
    def near_stride(self) -> int:
        return math.prod(self.shape[self.axis + 1 :]) + _GAP

    @property
    def room(self) -> int:
        """The elements that hold all near rows, rounded up so that they fill whole pages in any dtype."""
        return -(-self.number * self.near_stride // address_ranges.PAGE) * address_ranges.PAGE

    @property
    def step(self) -> int:
        """What is added to the near stride. Triton passes a stride as 64 bits only if it needs them."""
        size = self.shape[self.axis]
        last = 2**32 if size > 3 else 2**31  # unsigned offsets wrap too, if there are rows enough to get there
        least = 2**32 if self.wide else -(-last // (size - 1))
        # A GPU shows all rows at each step. With an odd factor, no whole number of steps undoes a wrap.
        return max(3, -(-least // self.room) | 1) * self.room

    def strides(self, far: bool) -> tuple[int, ...]:
        shape, axis, stride = self.shape, self.axis, self.near_stride + far * self.step
        outer = (stride * math.prod(shape[each + 1 : axis + 1]) for each in range(axis + 1))
        return *outer, *(math.prod(shape[each + 1 :]) for each in range(axis + 1, len(shape)))


def near(t: Tensor, axis: int) -> Tensor:
    """The same values, laid out as they will be when far, but with small gaps."""
    return t.new_empty_strided(t.shape, Rows(t.shape, axis).strides(far=False)).copy_(t)


def _far_empty(rows: Rows, dtype: torch.dtype, device: torch.device) -> Tensor:
    strides, itemsize = rows.strides(far=True), dtype.itemsize
    size, margin = extent(rows.shape, strides) * itemsize, _WRAP * itemsize
    try:
        if device == CPU:
            memory = mmap.mmap(-1, margin + size, flags=mmap.MAP_PRIVATE | _MAP_NORESERVE)
            if hasattr(mmap, "MADV_NOHUGEPAGE"):  # or each row could take 2 MiB
                memory.madvise(mmap.MADV_NOHUGEPAGE)
            raw = torch.frombuffer(memory, dtype=torch.uint8, offset=margin)
        else:
            mapping = address_ranges.Mapping(device, rows.room * itemsize, margin, rows.number, rows.step * itemsize)
            raw = address_ranges.bytes_in(mapping, 0, size)
    except (OSError, DriverError) as error:
        raise skip(f"the system does not grant the addresses that `far` needs: {error}") from None
    return raw.view(dtype).as_strided(rows.shape, strides).detach()


class FarArena(Arena):
    """The inputs in `axes` get their rows far apart, and no guards."""

    is_sparse = True

    def __init__(self, device: torch.device, axes: Mapping[str, int], wide: bool) -> None:
        super().__init__(device)
        self._axes, self._wide = axes, wide
        self._rows: dict[tuple[tuple[int, ...], tuple[int, ...]], Rows] = {}

    def place(self, values: Values, writable: Collection[str]) -> dict[str, Any]:
        placed = super().place({name: value for name, value in values.items() if name not in self._axes}, writable)
        for name, axis in self._axes.items():
            rows = Rows(tuple(values[name].shape), axis, self._wide)
            self._rows[rows.shape, rows.strides(far=True)] = rows
            placed[name] = _far_empty(rows, values[name].dtype, self.device).copy_(values[name])
        return {name: placed[name] for name in values}

    def blank(
        self, name: str, shape: tuple[int, ...], dtype: torch.dtype, strides: tuple[int, ...] | None = None
    ) -> Tensor:
        """A wrapper may give its result the strides of its input."""
        if strides is None or extent(shape, strides) < SPARSE:
            return super().blank(name, shape, dtype, strides)
        if not (rows := self._rows.get((tuple(shape), strides))):
            raise skip("with rows far apart, the kernel allocates gigabytes")
        t = _far_empty(rows, dtype, self.device)
        bits(t).fill_(word(Role.BLANK, dtype))
        return t
