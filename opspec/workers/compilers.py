"""Tells a worker's clock when the kernel's call is busy compiling, since that is no hang."""

from __future__ import annotations

import math
import sys
import threading
import traceback
from time import monotonic, sleep

from opspec.workers import ipc

PERIOD = 0.05  # seconds
# Files that are on the stack only while something is compiled or imported, never while a compiled kernel runs.
FILES = (
    "<frozen importlib._bootstrap>",
    "cupy/cuda/compiler.py",
    "jax/_src/compiler.py",
    "jax/_src/interpreters/mlir.py",
    "numba/core/compiler.py",
    "opspec/backends/triton/compiling.py",
    "torch/_dynamo/convert_frame.py",
    "torch/_inductor/compile_fx.py",
    "torch/utils/cpp_extension.py",
    "triton/backends/ascend/utils.py",
    "triton/compiler/compiler.py",
    "triton/runtime/build.py",
)


def _is_compiling() -> bool:
    """Any thread counts, as autograd compiles a backward in one of its own."""
    stacks = map(traceback.walk_stack, sys._current_frames().values())
    return any(frame.f_code.co_filename.endswith(FILES) for stack in stacks for frame, _ in stack)


def watch(status: memoryview[float]) -> None:
    """Keep `COMPILED_AT` up to date, from a thread. It looks at the stack, so no compiler has to be patched."""

    def loop() -> None:
        while True:
            sleep(PERIOD)
            if ipc.PHASES[int(status[ipc.PHASE])] == "kernel" and _is_compiling():
                status[ipc.COMPILED_AT] = math.inf
            elif status[ipc.COMPILED_AT] == math.inf:
                status[ipc.COMPILED_AT] = monotonic()

    threading.Thread(target=loop, name="opspec", daemon=True).start()
