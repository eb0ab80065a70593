"""The cache on disk: things that are built once, and shared by workers and runs."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    """Where opspec keeps what it can make again. It may not exist yet."""
    return Path(os.environ.get("OPSPEC_CACHE_DIR") or platformdirs.user_cache_dir("opspec")).expanduser().absolute()


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def built(kind: str, key: object, build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills, once for each `repr(key)`. It appears whole or not at all."""
    folder = cache_dir() / kind / digest(repr(key).encode())
    if folder.is_dir():
        return folder
    from filelock import FileLock  # slow to import, and a cache hit needs no lock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.with_suffix(".lock")).acquire()
    except OSError as error:
        raise OSError(f"cannot write to the build cache ({error}); set OPSPEC_CACHE_DIR to another folder") from None
    with lock:
        if folder.is_dir():
            return folder
        for abandoned in folder.parent.glob(f"{folder.name}.draft*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        # A new name each time: the compiler of a killed build may still be writing to the old one.
        with tempfile.TemporaryDirectory(prefix=f"{folder.name}.draft", dir=folder.parent) as scratch:
            draft = Path(scratch, "build")
            draft.mkdir()
            build(draft)
            draft.rename(folder)
    return folder
