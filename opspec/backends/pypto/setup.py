"""Sets PyPTO up so that it can share a worker with other kernels."""

from __future__ import annotations

import ctypes
import logging
import os
import platform
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path

import torch

from opspec.cache import built, cache_dir
from opspec.verdict import skip, stop

_LIBRARY = "libtile_fwk_calculator.so"
_SIGNALS = [getattr(signal, f"SIG{name}") for name in ("SEGV", "BUS", "FPE", "ILL", "ABRT", "INT", "TERM")]
_libc = ctypes.CDLL(None)


@contextmanager
def contained() -> Iterator[None]:
    """Undo what PyPTO does to the process: it turns debug logging on, and takes over signals."""
    root = logging.getLogger()
    level, handlers = root.level, list(root.handlers)
    actions = {number: ctypes.create_string_buffer(256) for number in _SIGNALS}
    for number, action in actions.items():
        _libc.sigaction(number, None, action)
    os.environ.setdefault("ASCEND_PROCESS_LOG_PATH", str(cache_dir() / "pypto" / "log"))  # not ~/ascend
    try:
        yield
    finally:
        root.setLevel(level)
        root.handlers = handlers
        for number, action in actions.items():
            _libc.sigaction(number, action, None)


def _build(folder: Path) -> None:
    if not shutil.which("cmake"):
        raise skip("PyPTO's CPU verifier needs cmake and a C++ compiler, to build its calculator once")
    settings = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_SKIP_RPATH": "ON",  # what it links to is loaded already, so every environment can share it
        "PY3_MOD_TORCH_VERSION": torch.__version__,
        "PY3_MOD_TORCH_ROOT_PATH": Path(torch.__file__).parent,
        "PY3_MOD_TORCH_C_GLIBCXX_USE_CXX11_ABI": int(torch.compiled_with_cxx11_abi()),
    }
    source = metadata.distribution("pypto").locate_file("pypto/lib/calculator")
    work = folder / "work"
    configure = ["-S", str(source), "-B", str(work), *(f"-D{name}={value}" for name, value in settings.items())]
    for words in (configure, ["--build", str(work), "--parallel", "2"]):
        done = subprocess.run(["cmake", *words], capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode:
            raise stop("load", f"PyPTO's calculator library does not build\n{(done.stdout + done.stderr)[-4000:]}")
    (work / _LIBRARY).rename(folder / _LIBRARY)
    shutil.rmtree(work)


@cache
def load_calculator() -> Path:
    """The library that the verifier computes with. PyPTO would build it anew in every process, for a minute."""
    key = metadata.version("pypto"), str(torch.__version__), platform.machine(), platform.libc_ver()
    library = built("pypto", key, _build) / _LIBRARY
    ctypes.CDLL(str(library), mode=ctypes.RTLD_GLOBAL)
    return library
