"""Spreads Triton's compiling over the cores: no two workers compile one kernel, and each can compile several at once.

Both work through Triton's cache on disk. Nothing here runs a kernel, so time in this file counts as compiling.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any

import triton

from opspec.backends.triton.plain_torch import plain_torch

THREADS = 8  # a part of each compilation is Python, which only one thread runs at a time
_deferring = ContextVar("deferring", default=False)


class _Deferred(BaseException):
    """Takes a compilation out of the call that asked for it, before Triton notes anything about it."""

    def __init__(self, compilation: Callable[[], Any]) -> None:
        self.compilation = compilation


def install() -> None:
    compile_kernel = triton.compiler.compile
    folder = tempfile.gettempdir()  # the workers of a run share one, and it ends with the run

    def locked(src: Any, target: Any = None, options: Any = None, **more: Any) -> Any:
        if _deferring.get():
            raise _Deferred(partial(locked, src, target, options, **more))
        key = repr((src if isinstance(src, str) else src.hash(), target, options))
        with Path(folder, f"triton-{hashlib.sha256(key.encode()).hexdigest()}").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return compile_kernel(src, target, options, **more)

    triton.compiler.compile = locked


def side_by_side(warmups: Iterable[Callable[[], Any]]) -> None:
    """Fill the cache with what these calls would compile. Errors are left for the launches to meet."""
    if not hasattr(triton, "AsyncCompileMode"):  # before Triton 3.5, its compiler is not meant for threads
        return
    compilations = []
    token = _deferring.set(True)
    try:
        for warmup in warmups:
            try:
                with suppress(Exception):
                    warmup()
            except _Deferred as deferred:
                compilations.append(deferred.compilation)
    finally:
        _deferring.reset(token)
    # Left to the threads, one could put back the class of torch that it saw while another had swapped it.
    with plain_torch(), ThreadPoolExecutor(min(THREADS, len(os.sched_getaffinity(0)))) as threads:
        for compilation in compilations:
            threads.submit(compilation)
