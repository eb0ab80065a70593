"""Imported before workers fork for an accelerator: what each would otherwise do before its first compilation."""

import importlib
import os
import pickle
from contextlib import suppress

os.environ["TRITON_INTERPRET"] = "0"  # read as Triton is imported

from triton.runtime import driver
from triton.runtime.cache import triton_key

from opspec.backends.triton import precompile

# Starting the driver builds a C stub. It also wakes CUDA, which no process that forks later may do.
_read, _write = os.pipe()
if not (_child := os.fork()):
    try:
        os.write(
            _write, pickle.dumps(precompile.Driver(driver.active.get_current_target(), driver.active.launcher_cls))
        )
    finally:
        os._exit(0)
os.close(_write)
triton_key()  # hashes all of Triton
with suppress(ImportError):
    importlib.import_module("triton.experimental.gluon")  # as the first launch would
with os.fdopen(_read, "rb") as _pipe:
    precompile.known = pickle.load(_pipe)
