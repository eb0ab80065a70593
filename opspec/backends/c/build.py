"""Builds a C or C++ function into a cached library."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from opspec.backends.c import LANGUAGES, compiler
from opspec.backends.c.shim import CALLER, shim
from opspec.cache import built, digest
from opspec.verdict import Stop, stop

# Symbols are hidden, so that a user's `step` or `gamma` is not replaced by the C library's.
_DEFAULTS = ("-O2", "-fPIC", "-fvisibility=hidden")
_UNIT = "opspec-unit"  # includes the user's file, then the shim
_LONGEST_LOG = 20_000


@dataclass(frozen=True)
class SourceFile:
    path: Path
    folder: Path  # what paths in `flags` start from
    flags: tuple[str, ...]

    @property
    def language(self) -> str:
        return LANGUAGES[self.path.suffix]

    def values(self, option: str) -> list[str]:
        """What the flags give for `-Lx` or `-L x`."""
        pairs = pairwise((*self.flags, ""))
        return [flag.removeprefix(option) or following for flag, following in pairs if flag.startswith(option)]

    def folders(self, option: str) -> list[Path]:
        return [self.folder / path for path in self.values(option)]


def library(source: SourceFile, symbol: str) -> Path:
    """A library that holds the shim for one function."""
    preprocessed = _first_seen(source)
    header = shim(source.language, symbol, preprocessed)

    def build(folder: Path) -> None:
        (folder / "shim.h").write_text(header, encoding="utf-8")
        (folder / _UNIT).write_bytes(b'#include "%s"\n#include "shim.h"\n' % bytes(source.path))
        linking = [f"-Wl,-rpath,{path}" for path in source.folders("-L")]
        _compile(source, folder / _UNIT, [*linking, "-lm", "-shared", "-o", str(folder / "kernel.so")])
        if _preprocess(source) != preprocessed:
            raise stop("load", f"{source.path.name}, or a header of it, changed during the run")

    # The preprocessed text stands for the file, every header that it reaches, and the macros.
    key = (digest(preprocessed.encode()), header, _DEFAULTS, source.flags, list(_build_environment(source)))
    return built("c", key, build) / "kernel.so"


def compile_error(path: Path, log: str) -> Stop:
    """A `load` error with the compiler's log, under a first line that sums it up."""
    lines = log.strip().splitlines()
    first = next((line for line in lines if "error" in line.partition(": ")[2]), lines[0] if lines else "")
    if first.startswith(CALLER):
        cause, first = f"cannot call the kernel in {path.name}", first.partition(": ")[2]
    else:
        cause, first = f"{path.name} does not compile", first.removeprefix(f"{path.parent}{os.sep}")
    return stop("load", f"{cause}: {first}\n{log.strip()[:_LONGEST_LOG]}", cause)


def _compile(source: SourceFile, file: Path, task: list[str]) -> str:
    command = [*compiler(source.language), *_DEFAULTS, "-x", source.language, str(file), "-x", "none"]
    command += [*source.flags, *task]
    done = subprocess.run(
        command, cwd=source.folder, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        log = re.sub(rf"In file included from .*/{_UNIT}:\d:\n", "", done.stderr)
        raise compile_error(source.path, log or f"{command[0]} ended with status {done.returncode}")
    return done.stdout


def _preprocess(source: SourceFile) -> str:
    return _compile(source, source.path, ["-E", "-w"])


_first_seen = cache(_preprocess)  # a worker tests one version of a file, even if the file is edited meanwhile


def _build_environment(source: SourceFile) -> Iterator[object]:
    """All else that decides what is built: the compiler, the processor and what is linked in."""
    command = compiler(source.language)
    yield command, platform.machine()
    if any("=native" in word for word in (*command, *source.flags)):
        yield platform.node()
    yield source.folders("-L")
    programs = [Path(found) for found in map(shutil.which, command) if found]
    yield [(program.stat().st_size, program.stat().st_mtime_ns) for program in programs]
    archives = [folder / f"lib{name}.a" for folder in source.folders("-L") for name in source.values("-l")]
    for path in [*(source.folder / flag for flag in source.flags if not flag.startswith("-")), *archives]:
        if path.is_file():
            yield digest(path.read_bytes())
