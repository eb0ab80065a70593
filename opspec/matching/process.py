"""Lend the caller's process to a job, and hand it back as it was."""

from __future__ import annotations

import os
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch

from opspec.backends.triton import import_hook
from opspec.job import Phase, Settings
from opspec.memory.guard_pages import set_trap
from opspec.memory.patch_empty import watch_methods
from opspec.plan.case import CaseGroup
from opspec.tensors import CPU
from opspec.verdict import Verdict

_ABSENT = object()


class InProcess:
    """The `WorkerContext` of a job that has no worker."""

    def enter(self, phase: Phase) -> None:
        """Nobody watches the clock."""

    def run_in_fresh_process(self, group: CaseGroup, settings: Settings) -> Verdict:
        return Verdict("skip", message="there is no fresh process to ask")

    def begin_state_checks(self) -> None:
        """A crash ends the process in any phase."""

    def end_state_checks(self) -> None:
        """Likewise."""

    def retire(self) -> None:
        """There is no other process to go on in."""


class _Patches:
    """What `install` changes in these modules and classes. A worker keeps that; here it holds only in a `with`."""

    def __init__(self, owners: list[Any], install: Callable[[], None]) -> None:
        before = [dict(vars(owner)) for owner in owners]
        install()
        self.others = [
            (owner, name, old.get(name, _ABSENT))
            for owner, old in zip(owners, before, strict=True)
            for name, new in vars(owner).items()
            if new is not old.get(name, _ABSENT) and (name in old or isinstance(owner, type))
        ]
        self.swap()

    def swap(self, *_: object) -> None:
        for at, (owner, name, other) in enumerate(self.others):
            present = owner.__class__ if name == "__class__" else vars(owner).get(name, _ABSENT)
            self.others[at] = owner, name, present
            if other is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, other)

    __enter__ = __exit__ = swap


@cache
def _tensor_methods() -> _Patches:
    return _Patches([torch.Tensor, torch.cuda.StreamContext], watch_methods)


@cache
def _interpreter() -> _Patches:
    """Triton's own interpreter gets bfloat16 wrong, and checks no address."""
    from triton.runtime import interpreter

    modules = [module for name, module in sys.modules.items() if name.partition(".")[0] == "triton"]
    classes = {id(each): each for module in modules for each in vars(module).values() if isinstance(each, type)}
    owners = [*modules, *(each for each in classes.values() if each.__module__.startswith("triton"))]
    builder = interpreter.interpreter_builder
    own_class = type(builder)

    def install() -> None:
        interpreter.InterpretedFunction.rewritten_fn = {}  # each interpreter rewrites kernels in its own way
        import_hook.install(interpret=True)

    patches = _Patches(owners, install)
    patches.others.append((builder, "__class__", type(builder)))
    builder.__class__ = own_class
    return patches


@contextmanager
def borrowed(device: torch.device, generators: Iterable[torch.Generator]) -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        for generator in generators:
            stack.callback(generator.set_state, generator.get_state())
        # `torch.manual_seed` reaches every device.
        accelerator = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
        has_state = accelerator and hasattr(torch.get_device_module(accelerator), "get_rng_state")
        devices = range(torch.accelerator.device_count() if has_state else 0)
        stack.enter_context(torch.random.fork_rng(devices, device_type=accelerator.type if accelerator else "cuda"))
        if device != CPU:
            module = torch.get_device_module(device)
            stack.enter_context(module.device(device) if hasattr(module, "device") else ExitStack())
        # In inference mode there are no gradients, and the oracle would not see the steps of a composite op.
        grad = torch.is_grad_enabled()
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.set_grad_enabled(grad))
        if torch.get_default_device() != CPU:
            stack.enter_context(CPU)
        stack.enter_context(_tensor_methods())
        set_trap()  # the caller may have installed a handler since the last call
        if "triton" in sys.modules and os.environ.get("TRITON_INTERPRET") == "1":
            stack.enter_context(_interpreter())
        yield
