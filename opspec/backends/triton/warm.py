"""Imported before workers fork for an accelerator: what each would otherwise do before its first compilation."""

import importlib
import os

os.environ["TRITON_INTERPRET"] = "0"  # read as Triton is imported

from triton.runtime.cache import triton_key

import opspec.backends.triton.kernel  # noqa: F401

# Triton builds a C stub as its driver starts. That wakes CUDA, which no process that forks later may do.
if not (child := os.fork()):
    try:
        importlib.import_module("triton.runtime").driver.active  # noqa: B018
    finally:
        os._exit(0)
try:
    triton_key()  # hashes all of Triton
    importlib.import_module("triton.experimental.gluon")  # as the first launch would
finally:
    os.waitpid(child, 0)
