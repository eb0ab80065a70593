"""Logs the calls that a program makes of torch's ops, and of its own functions that were named."""

from __future__ import annotations

import functools
import importlib
import os
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from opspec.record.describe import MAX_ITEMS, Description, Target, Unfit
from opspec.record.log import Call, Log
from opspec.record.targets import CASTS, Targets, module_reference
from opspec.spec.catalog_calls import CatalogCall
from opspec.tensors import name_of


def _key(value: Any) -> object:
    """Equal for two arguments that give the same row. It keeps no tensor alive."""
    if isinstance(value, Tensor):
        dense = value.layout == torch.strided and not value.is_nested
        return (value.dtype, value.shape, value.stride(), value.requires_grad) if dense else type(value)
    if isinstance(value, list | tuple):
        return tuple(map(_key, value[: MAX_ITEMS + 1]))
    return repr(value) if isinstance(value, int | float | str | torch.dtype) else type(value)


def _is_capturing() -> bool:
    """Reading a tensor's values would break the capture of a CUDA or NPU graph."""
    modules = torch.cuda, getattr(torch, "npu", None)
    asked = (module for module in modules if hasattr(module, "is_current_stream_capturing"))
    return any(module and module.is_initialized() and module.is_current_stream_capturing() for module in asked)


def _opened(function: FunctionType) -> FunctionType:
    """One of torch's functions, changed to run its body in place of handing itself to the mode once more."""
    checks = {name: lambda *_: False for name in function.__globals__ if name.startswith("has_torch_function")}
    scope = {**function.__globals__, **checks}
    opened = FunctionType(function.__code__, scope, function.__name__, function.__defaults__, function.__closure__)
    opened.__kwdefaults__ = function.__kwdefaults__
    return opened


class Recorder(TorchFunctionMode):
    def __init__(self, folder: Path, catalog: Mapping[str, CatalogCall], values: bool) -> None:
        super().__init__()
        self.catalog, self.values, self.log, self.targets = catalog, values, Log(folder), Targets(catalog)
        self.process, self.lock = os.getpid(), threading.RLock()  # any thread may call a watched function
        # A mode sees only the outermost call, and these hide the ops that matter.
        hiding = Tensor.backward, torch.autograd.backward, torch.autograd.grad
        self.opened = {each: _opened(each) for each in (*hiding, torch.nn.functional.multi_head_attention_forward)}  # type: ignore[arg-type]

    def start(self) -> None:
        ExitStack().enter_context(self)  # never left: a program may put a mode of its own on the stack for good
        # A device's autograd thread would hold this mode, and abort the process if it let go of it during shutdown.
        torch.autograd.set_multithreading_enabled(False)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in self.opened:
            with self:
                return self.opened[func](*args, **kwargs)
        if (target := self.targets[func]) is None:
            return func(*args, **kwargs)
        if target.op not in CASTS:
            return self.run(target, func, args, kwargs)
        result = func(*args, **kwargs)
        changed = isinstance(result, Tensor) and result.dtype != args[0].dtype
        if changed and (op := f"to_{name_of(result.dtype)}") in self.catalog:
            self.run(Target(op, self.catalog[op].torch or "", _cast, op), lambda x: result, args[:1], {})
        return result

    def run(self, target: Target, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if os.getpid() != self.process:  # a data loader's worker
            return function(*args, **kwargs)
        description: Description | Exception | None = None
        with self.lock, torch._C.DisableTorchFunction():
            key = _key(args), tuple(kwargs), _key(tuple(kwargs.values())), torch.is_grad_enabled()
            if not self.log.again(target, key) and not _is_capturing():
                try:
                    description = Description(target, args, kwargs, self.catalog, self.values)
                except Exception as error:  # nothing that goes wrong here may reach the program
                    description = error.with_traceback(None)
        result = function(*args, **kwargs)
        if description:
            with self.lock, torch._C.DisableTorchFunction():
                self.log.add(target, key, functools.partial(self._finished, target, description, result))
        return result

    def _finished(self, target: Target, description: Description | Exception, result: Any, number: int) -> Call:
        try:
            if isinstance(description, Description):
                return description.finished(result, self.log.folder, number)
        except Exception as error:
            description = error.with_traceback(None)
        why = description if isinstance(description, Unfit) else f"could not be read ({type(description).__name__})"
        return {"op": target.op, "why": str(why)}

    def watch(self, reference: str) -> None:
        """Record each call of a function, under whichever name a loaded module has it."""
        place, _, name = reference.rpartition(":" if ":" in reference else ".")
        if not place:
            raise ValueError("name its module too, as in my_kernels:name or my_kernels.py:name")
        module = _imported(place)
        function = getattr(module, name)
        if not callable(function) or isinstance(function, type) or hasattr(function, "__getitem__"):
            raise TypeError("it is no function")
        stem = Path(place).stem if place.endswith(".py") else place
        target = self.targets.own(f"{stem}.{name}", f"{module_reference(vars(module))}:{name}", function)

        @functools.wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            return self.run(target, function, args, kwargs)

        for each in [each for each in sys.modules.values() if type(each) is ModuleType]:
            vars(each).update({key: watched for key, value in vars(each).items() if value is function})

    def close(self) -> None:
        if os.getpid() == self.process:
            with self.lock:
                self.log.rewrite()


def _cast(x: Tensor) -> None:
    """The signature of each of the catalog's casts."""


def _imported(place: str) -> ModuleType:
    """A file is imported under the name that the program's own `import` will ask for."""
    if not place.endswith(".py"):
        return importlib.import_module(place)
    file = Path(place).resolve(strict=True)
    if file == Path(sys.argv[0]).resolve():
        raise ValueError("it is in the script itself; move it to a module that the script imports")
    roots = [root for each in sys.path if (root := Path(each).resolve()) in file.parents]
    root = max(roots, key=lambda each: len(each.parts), default=file.parent)
    sys.path += [] if roots else [str(root)]
    return importlib.import_module(".".join(file.relative_to(root).with_suffix("").parts))
