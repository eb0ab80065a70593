"""Takes over the interpreter's launches, in whichever version of Triton is installed."""

from __future__ import annotations

from typing import Any

from triton.runtime import KernelInterface, interpreter

from opspec.verdict import skip


def install() -> None:
    if not issubclass(interpreter.InterpretedFunction, KernelInterface):
        _launch_through_run(interpreter.InterpretedFunction)
    if hasattr(interpreter, "interpreter_semantic"):
        from opspec.backends.triton.interpreter import launch

        launch.install()
    else:
        interpreter.InterpretedFunction.run = interpreter.InterpretedFunction.warmup = _too_old


def _launch_through_run(kernel_class: Any) -> None:
    """Before Triton 3.6, neither `kernel.run` nor `kernel[grid]` calls the class's `run`, which opspec replaces."""
    initialise = kernel_class.__init__

    def without_run(self: Any, *args: Any, **keywords: Any) -> None:
        initialise(self, *args, **keywords)
        vars(self).pop("run", None)

    kernel_class.__init__, kernel_class.__getitem__ = without_run, KernelInterface.__getitem__
    kernel_class.warmup = lambda *args, **keywords: None  # missing before 3.6; later it returns None too


def _too_old(*args: object, **keywords: object) -> None:
    raise skip("this Triton's interpreter is too old for opspec to trust: it needs Triton 3.4 or later")
