"""Buffers on a GPU without guard bands, for calls in which the device or a sanitizer sees each stray access."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from opspec.memory.address_ranges import PAGE, Mapping, bytes_in
from opspec.memory.poison import Role, word
from opspec.memory.redzones import ALIGNMENT, Buffer
from opspec.tensors import bits

FENCE = 2**30  # bytes on each side; they cost addresses only


class _PlainBuffer:
    def __init__(self, body: Tensor, inside: Role | None) -> None:
        self.body = body
        if inside is not None:
            bits(body).fill_(word(inside, body.dtype))

    def snapshot(self) -> None:
        return None

    def matches(self, snapshot: Any) -> bool:
        return True

    def stray_access(self) -> None:
        return None

    def is_touched(self, snapshot: Any) -> bool:
        return False

    def release(self) -> None:
        """The memory is used again once no tensor refers to it."""


def exact(
    count: int, dtype: torch.dtype, device: torch.device, around: Role, inside: Role | None, offset: int = 0
) -> Buffer:
    """An allocation of just this size."""
    return _PlainBuffer(torch.zeros(count, dtype=dtype, device=device), inside)


def fenced(
    at_end: bool,
    count: int,
    dtype: torch.dtype,
    device: torch.device,
    around: Role,
    inside: Role | None,
    offset: int = 0,
) -> Buffer:
    """Addresses without memory lie just before its start, or else within `ALIGNMENT` bytes of its end."""
    if not (size := count * dtype.itemsize):
        return exact(count, dtype, device, around, inside)
    room = size + -size % PAGE
    start = (room - size) // ALIGNMENT * ALIGNMENT if at_end else 0
    return _PlainBuffer(bytes_in(Mapping(device, room, FENCE), start, size).view(dtype), inside)
