"""Launches in Triton's interpreter.

This replaces Triton's launch, which patches the whole language anew for each kernel and each function that one calls,
and loses track of which tensor a pointer came from.
"""

from __future__ import annotations

import dataclasses
import inspect
import math
import traceback
from collections.abc import Callable
from functools import cache, partial
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch
import triton.language as tl
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import interpreter, jit

from opspec.backends import launching, timing
from opspec.backends.triton import schedule
from opspec.backends.triton.interpreter import bounds_check, builder, libdevice, programs, reductions, syntax
from opspec.verdict import Stop, skip, stop

_SCALARS = {
    **{f"i{bits}": getattr(tl, f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": getattr(tl, f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{dtype.name: dtype for dtype in (tl.float16, tl.bfloat16, tl.float32, tl.float64)},
}


class _Function(NamedTuple):
    body: Callable[..., Any]
    signature: inspect.Signature
    types: dict[str, str]  # annotations, as Triton spells them


def install() -> None:
    interpreter.interpreter_builder.__class__ = builder.Builder
    interpreter._get_np_dtype = builder.numpy_dtype
    interpreter.ReduceOps, interpreter.ScanOps = reductions.Reduce, reductions.Scan
    interpreter._patch_lang(SimpleNamespace(__globals__={"tl": tl, "core": tl.core}))
    tl.static_assert = tl.core.static_assert = _static_assert
    syntax.install()
    libdevice.install(interpreter.interpreter_semantic)
    interpreter.InterpretedFunction.run = _launch
    interpreter.InterpretedFunction.__call__ = lambda self, *args, **keywords: _prepared(self).body(*args, **keywords)
    if isinstance(tl.zeros, jit.JITFunction):
        _interpret_earlier_functions()


def _interpret_earlier_functions() -> None:
    """Triton was imported before it was told to interpret, as a device's plug-in does while torch loads.

    Its own library, with `tl.sum` and `tl.zeros`, is then made of functions that can only be compiled.
    """
    interpreted = cache(interpreter.InterpretedFunction)

    def method(function: Any) -> Callable[..., Any]:
        return lambda *args, **keywords: function(*args, **keywords)

    jit.JITFunction.__call__ = lambda self, *args, **keywords: interpreted(self.fn)(*args, **keywords)
    for name, member in list(vars(tl.tensor).items()):
        if isinstance(member, jit.JITFunction):
            setattr(tl.tensor, name, method(member))


def _static_assert(condition: Any, msg: str = "") -> None:
    if not condition:  # as the compiler's own exception, on which an autotuner drops the config
        raise CompileTimeAssertionFailure(None, None, f"tl.static_assert failed at {bounds_check.user_line()}: {msg}")


@cache
def _prepared(kernel: Any) -> _Function:
    body, source = kernel.rewrite(), kernel.fn
    if source.__closure__:  # Triton's rewrite drops the closure
        names = {**body.__globals__, **inspect.getclosurevars(source).nonlocals}
        body = FunctionType(body.__code__, names, body.__name__, source.__defaults__)
    types = {name: jit._normalize_ty(annotation) for name, annotation in source.__annotations__.items()}
    return _Function(body, inspect.signature(source), types)


@cache
def _options(debug: bool) -> Any:
    # Without `debug`, overflow checks are computed for each integer operation and then thrown away.
    return dataclasses.replace(interpreter.InterpreterOptions(), debug=debug, sanitize_overflow=debug)


def _launch(kernel: Any, /, *args: Any, grid: Any, warmup: bool, **keywords: Any) -> None:
    if warmup:
        return
    launching.launches += 1
    timing.stand_in = "Triton's interpreter"
    function, ir_builder = _prepared(kernel), interpreter.interpreter_builder
    given = {name: value for name, value in keywords.items() if name in function.signature.parameters}
    bound = function.signature.bind(*args, **given)
    bound.apply_defaults()
    for hook in getattr(kernel, "pre_run_hooks", ()):
        hook(*args, **given)
    sizes = (*(grid(dict(bound.arguments)) if callable(grid) else grid), 1, 1)[:3]
    programs.check_grid(sizes)
    if launching.most_programs and math.prod(sizes) > launching.most_programs:
        raise skip(f"Triton's interpreter is too slow for {math.prod(sizes):,} programs")
    ir_builder.set_grid_dim(*sizes)
    ir_builder.options = _options(bool(keywords.get("debug") or getattr(kernel, "kwargs", {}).get("debug")))
    ir_builder.undefined_at = None
    schedule.warps[kernel] = keywords.get("num_warps")
    with np.errstate(all="ignore"):
        for name, value in bound.arguments.items():
            bound.arguments[name] = _argument(name, value, function.types.get(name, ""))
        try:
            programs.run(kernel, sizes, partial(function.body, *bound.args, **bound.kwargs))
        except (CompileTimeAssertionFailure, MemoryError):
            raise
        except Exception as error:
            raise _skip_or_load_error(error) from None


def _argument(name: str, value: Any, annotation: str) -> Any:
    if annotation == "constexpr":
        return value
    if isinstance(value, tuple):
        items = [_argument(f"{name}[{place}]", item, "") for place, item in enumerate(value)]
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    if isinstance(value, bool | float) or (isinstance(value, int) and annotation in _SCALARS):
        # A GPU gets a float as float32. Left as Python's, it would take on the precision of whatever it meets.
        dtype = tl.int1 if isinstance(value, bool) else _SCALARS.get(annotation, tl.float32)
        return tl.tensor(builder.handle_of(np.array([value]), dtype), dtype)
    if isinstance(value, FakeTensor | FunctionalTensor):
        raise skip("torch traces the launch of a Triton kernel, which it cannot do in Triton's interpreter")
    converted = interpreter._implicit_cvt(value)
    tensor = value if isinstance(value, torch.Tensor) else getattr(value, "base", None)  # reinterpret(), a descriptor
    if isinstance(tensor, torch.Tensor):
        if tensor.device.type != "cpu":
            raise skip(f"the kernel's wrapper puts {name} on {tensor.device}, and Triton's interpreter runs on the CPU")
        pointer = getattr(converted.handle, "base", converted.handle)
        pointer.dtype = builder.pointer_type(pointer.dtype, bounds_check.Origin.of(name, tensor))
    return converted


def _skip_or_load_error(error: Exception) -> Stop:
    """A kernel's body only builds operations, so an exception there is the compiler's, or else the interpreter's."""
    frames = list(traceback.walk_tb(error.__traceback__))[::-1]
    place, text = bounds_check.user_line(frames), f"{type(error).__name__}: {error}"
    raiser = str(frames[0][0].f_globals.get("__name__"))
    inside = raiser.startswith(("triton.runtime.interpreter", "numpy", "opspec.backends."))
    unsupported = isinstance(getattr(error, "obj", None), interpreter.InterpreterBuilder) or "_semantic" in text
    if (inside or unsupported) and not isinstance(error, syntax.BlockCondition):
        return skip(f"Triton's interpreter cannot run {place} ({text.splitlines()[0]})")
    return stop("load", f"Triton's interpreter rejects {place}: {text}", f"Triton rejects {place}")
