"""Guard and poison what a kernel takes from `torch.empty` and its kin.

The functions are swapped for the length of a call. A TorchFunctionMode would tax every other torch call, and is off
inside custom ops and backward passes, where many kernels allocate.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch
from torch import Tensor

from opspec.memory.arena import Arena
from opspec.memory.poison import Role, word
from opspec.tensors import bits

GUARDED = 32  # allocations in one call; later ones are poisoned only, since each guard is a mapping of its own
_TORCH = f"{torch.__path__[0]}{os.sep}"


class Watch:
    """A context in which new uninitialised tensors on the arena's device belong to the arena."""

    active: Watch | None = None

    def __init__(self, arena: Arena) -> None:
        self.arena, self.count = arena, 0

    def __enter__(self) -> None:
        Watch.active = self
        vars(torch).update(_WATCHED)

    def __exit__(self, *exception: object) -> None:
        Watch.active = None
        vars(torch).update(_PLAIN)

    def adopt(self, t: Tensor, caller: FrameType) -> Tensor:
        device = self.arena.device
        plain = type(t) is Tensor and t.layout == torch.strided and not t.is_quantized and not t.requires_grad
        here = t.device.type == device.type and device.index in (None, t.device.index)
        if not (plain and here and t.numel()) or caller.f_code.co_filename.startswith(_TORCH):
            return t
        self.count += 1
        if self.count > GUARDED:
            bits(t).fill_(word(Role.BLANK, t.dtype))
            return t
        name = f"the tensor allocated at {caller.f_code.co_filename.rpartition(os.sep)[2]}:{caller.f_lineno}"
        Watch.active = None
        try:
            return self.arena.blank(name, t.shape, t.dtype, t.stride())
        finally:
            Watch.active = self


def _watched(allocate: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @functools.wraps(allocate)
    def watched(*args: Any, **kwargs: Any) -> Tensor:
        t = allocate(*args, **kwargs)
        if torch.compiler.is_compiling() or Watch.active is None or "out" in kwargs or kwargs.get("pin_memory"):
            return t
        return Watch.active.adopt(t, sys._getframe(1))

    return watched


_PLAIN = {name: getattr(torch, name) for name in ("empty", "empty_like", "empty_strided")}
_WATCHED = {name: _watched(allocate) for name, allocate in _PLAIN.items()}


@functools.cache
def watch_methods() -> None:
    """These stay swapped, and idle outside a Watch: each change to a class empties Python's method cache."""
    for name in ("new_empty", "new_empty_strided"):
        setattr(Tensor, name, _watched(getattr(Tensor, name)))
