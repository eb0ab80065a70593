"""What the `python` and `triton` forms share, since a Python wrapper may launch a Triton kernel too."""

import os
import re
from collections.abc import Callable
from typing import Any

from opspec.verdict import Stop, skip, stop

_COMPILED_KERNEL_ATTRIBUTES = ("_init_handles", "n_regs", "n_spills", "asm")
_ASCEND_HEADING = re.compile(r"///-|\[\w+\] encounters error:$")
_NO_CUDA = ("Torch not compiled with CUDA", "Found no NVIDIA driver", "No CUDA GPUs are available")
# `Call.is_blank` of the launch in progress. The patched Triton autotuner reads it, to poison outputs again.
is_blank: Callable[[Any], bool] = lambda tensor: False  # noqa: E731
launches = 0  # of Triton kernels, in this process
golden_on_host = False  # whether a golden is running there, because the run's device has no float64
most_programs: int | None = None  # a larger launch is too slow to interpret, and its case is skipped


def is_triton_kernel(value: object) -> bool:
    names = (kind.__name__ for kind in type(value).__mro__ if str(kind.__module__).startswith("triton."))
    return not {"KernelInterface", "InterpretedFunction"}.isdisjoint(names)


def verdict_on(error: Exception) -> Stop | None:
    """The verdict for an exception which shows that the kernel never ran; None for any other."""
    classes = {kind.__name__ for kind in type(error).__mro__ if kind.__module__.startswith("triton.")}
    if classes & {"CompilationError", "MLIRCompilationError", "OutOfResources", "PTXASError"}:
        # A compile error shows source first, and has its reason last, in the innermost of a chain.
        innermost: BaseException = error
        while innermost.__cause__:
            innermost = innermost.__cause__
        lines = (getattr(innermost, "error_message", None) or str(innermost)).strip().splitlines()
        reason = next((line for line in lines if not _ASCEND_HEADING.match(line)), "")
        return stop("load", f"Triton cannot compile it: {reason}\n{error}", f"Triton's {type(error).__name__}")
    if isinstance(error, RuntimeError) and str(error).startswith("0 active drivers"):
        if os.environ.get("TRITON_INTERPRET") != "1":
            return skip("this Triton has no driver for the device: it needs the vendor's build and compiler")
        return skip("the kernel's Python code asks Triton about the GPU, and the interpreter has none")
    if isinstance(error, AttributeError) and error.obj is None and error.name in _COMPILED_KERNEL_ATTRIBUTES:
        return skip("the kernel's Python code looks at what Triton compiled, and the interpreter compiles nothing")
    if str(error).startswith(_NO_CUDA):
        return skip("the kernel's Python code asks torch for a CUDA device, and there is none")
    return None
