"""Does Triton's slow start-up once, before the workers for a GPU fork."""

import importlib
import os
import pickle
from contextlib import suppress

from triton.runtime import driver
from triton.runtime.cache import triton_key

from opspec.backends.triton import precompile

# Starting the driver builds a C stub. It also initialises CUDA, which breaks later forks, so a child does it.
_read, _write = os.pipe()
if not (_child := os.fork()):
    try:
        _driver = precompile.CompileOnlyDriver(driver.active.get_current_target(), driver.active.launcher_cls)
        os.write(_write, pickle.dumps(_driver))
    finally:
        os._exit(0)
os.close(_write)
triton_key()  # hashes all of Triton's files, and caches the result
with suppress(ImportError):
    importlib.import_module("triton.experimental.gluon")  # as the first launch would
with os.fdopen(_read, "rb") as _pipe:
    precompile.compile_driver = pickle.load(_pipe)
