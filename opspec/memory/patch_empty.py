"""Guard and poison what a kernel takes from `torch.empty` and similar functions.

The functions are swapped for the length of a call. A TorchFunctionMode would slow every other torch call, and is off
inside custom ops and backward passes, where many kernels allocate.
"""

from __future__ import annotations

import dis
import functools
import os
import sys
import threading
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

import torch
from torch import Tensor

from opspec import devices
from opspec.memory.arena import Arena
from opspec.memory.far import SPARSE
from opspec.memory.poison import Role, word
from opspec.tensors import bits, extent
from opspec.verdict import Stop, Verdict

GUARDED = 32  # allocations in one call; later ones are poisoned only, since each guard is a mapping of its own
_TORCH = f"{torch.__path__[0]}{os.sep}"
_DOT = {dis.opmap[name] for name in ("LOAD_ATTR", "LOAD_METHOD") if name in dis.opmap}
# Triton's autotuner takes 256 MiB for each config that it times. Guarded, all of them would last until the case ends.
_TUNER_BUFFER = "get_empty_cache_for_benchmark"
_lock = threading.RLock()
_active: GuardedAllocations | None = None  # not in the class, where each change would empty the method cache


class Outgrown(Stop):
    """The kernel resized the storage of a tensor that it allocated, which guards forbid. Call it again without them."""


class GuardedAllocations:
    """A context in which new uninitialised tensors on the arena's device belong to the arena."""

    def __init__(self, arena: Arena, guards: bool = True) -> None:
        self.arena, self.limit, self.count = arena, GUARDED if guards else 0, 0
        # Where a storage cannot be cut to size, as on an NPU, torch resizes a tensor into its guards without an error.
        self.uncut: list[tuple[Tensor, int, int]] = []  # each with its extent, and its storage's size

    def __enter__(self) -> None:
        global _active
        _active = self
        torch.__class__ = _WatchedTorch

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        global _active
        _active = None
        torch.__class__ = ModuleType
        refused = self.count and isinstance(error, RuntimeError) and "storage that is not resizable" in str(error)
        if resized := any(_is_resized(*each) for each in self.uncut):
            self.arena.abandon(self.count)
        if refused or resized:
            raise Outgrown(Verdict("skip", message="the kernel resizes a tensor that opspec has put between guards"))

    def adopt(self, t: Tensor, caller: FrameType) -> Tensor:
        device = self.arena.device
        if caller.f_code.co_name == _TUNER_BUFFER:
            return t
        if type(t) is not Tensor or caller.f_code.co_filename.startswith(_TORCH) or _is_recorded(t):
            return t
        plain = t.layout == torch.strided and not t.is_quantized and not t.requires_grad
        here = t.device.type == device.type and device.index in (None, t.device.index)
        if not (plain and here and t.numel() and self.arena.adopts):
            return t
        poisoned = self._poisoned(t, caller)
        if device.type != "cuda":  # the kernel may use it on another stream, and only CUDA's are made to wait
            devices.synchronize(device)
        return poisoned

    def _poisoned(self, t: Tensor, caller: FrameType) -> Tensor:
        with _lock:
            if self.count < self.limit:
                self.count += 1
                name = f"the tensor allocated at {caller.f_code.co_filename.rpartition(os.sep)[2]}:{caller.f_lineno}"
                t = self.arena.blank(name, t.shape, t.dtype, t.stride())
                if not (t.is_cpu or t.is_cuda):
                    self.uncut.append((t, extent(t.shape, t.stride()), t.untyped_storage().nbytes()))
                return t
        bits(t).fill_(word(Role.BLANK, t.dtype))
        return t


def _is_resized(t: Tensor, elements: int, size: int) -> bool:
    return extent(t.shape, t.stride()) > elements or t.untyped_storage().nbytes() != size


def _is_recorded(t: Tensor) -> bool:
    """A tracer or a transform would take our tensor for a constant, and a device graph would put off its filling."""
    return bool(
        torch._C._is_tracing()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or (not (t.is_cpu or t.is_meta) and devices.is_capturing(t.device))
    )


@functools.cache
def _watched(allocate: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @functools.wraps(allocate)
    def watched(*args: Any, **kwargs: Any) -> Tensor:
        if torch.compiler.is_compiling() or "out" in kwargs or kwargs.get("pin_memory"):
            return allocate(*args, **kwargs)
        watch = _active
        if watch and watch.arena.is_sparse and allocate.__name__.endswith("strided"):
            form = allocate(*args, **{**kwargs, "device": "meta"})
            if extent(form.shape, form.stride()) >= SPARSE and not _is_recorded(form):  # torch would take all of it
                return watch.arena.blank("", form.shape, form.dtype, form.stride())
        t = allocate(*args, **kwargs)
        return watch.adopt(t, sys._getframe(1)) if watch else t

    return watched


class _Swapped:
    """Only code outside torch that says `torch.empty` gets ours.

    torch keeps tables of its own functions, filled on first use, and its compilers know functions by identity.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, module: ModuleType | None, owner: type) -> Any:
        found = vars(torch)[self.name]  # torch_npu may have wrapped it
        if torch.compiler.is_compiling():
            return found
        frame = sys._getframe(1)
        said = frame.f_code.co_code[frame.f_lasti] in _DOT
        theirs = frame.f_code.co_filename.startswith((_TORCH, "<string>"))  # dynamo evaluates guards from strings
        return _watched(found) if said and not theirs else found

    def __set__(self, module: ModuleType, value: Any) -> None:
        vars(torch)[self.name] = value


class _WatchedTorch(ModuleType):
    empty, empty_like, empty_strided = _Swapped(), _Swapped(), _Swapped()


def _movable(resize: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Guarded memory cannot grow, so a tensor that outgrows it moves out, as a workspace kept between calls may."""

    @functools.wraps(resize)
    def movable(t: Tensor, /, *args: Any, **kwargs: Any) -> Tensor:
        plain = not torch.compiler.is_compiling() and type(t) is Tensor and t.layout == torch.strided
        if plain and _active and not _is_recorded(t):
            storage, count = t.untyped_storage(), resize(torch.zeros(0, device="meta"), *args, **kwargs).numel()
            if not storage.resizable() and (t.storage_offset() + count) * t.element_size() > storage.nbytes():
                t.set_(storage.clone(), t.storage_offset(), t.shape, t.stride())
        return resize(t, *args, **kwargs)

    return movable


def _after_poison(enter: Callable[[Any], None]) -> Callable[[Any], None]:
    """A kernel may use a new tensor on another stream at once, since it cannot know that the poison is on its way."""

    @functools.wraps(enter)
    def entered(context: Any) -> None:
        watch = None if torch.compiler.is_compiling() else _active
        if watch and watch.count and context.stream is not None and not torch.cuda.is_current_stream_capturing():
            context.stream.wait_stream(torch.cuda.current_stream())
        enter(context)

    return entered


@functools.cache
def watch_methods() -> None:
    """These stay swapped between calls, and do nothing then: each change to a class empties the method cache."""
    for name in ("new_empty", "new_empty_strided"):
        setattr(Tensor, name, _watched(getattr(Tensor, name)))
    for name in ("resize_", "resize_as_"):
        setattr(Tensor, name, _movable(getattr(Tensor, name)))
    switch: Any = torch.cuda.StreamContext
    switch.__enter__ = _after_poison(switch.__enter__)
