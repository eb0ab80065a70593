"""Report files, which are written whole or not at all."""

from __future__ import annotations

import errno
import os
import pkgutil
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from opspec.report import FORMATS
from opspec.report.gate import Gate
from opspec.report.results import Results


def check_writable(path: Path) -> None:
    """Raise OSError if a report could not be written there. Missing folders are made."""
    with _naming(path):
        if path.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if _descriptor(path):
            return
        if path.exists() and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if not _is_stream(path):
            with _draft(path) as (draft, _):
                draft.touch(exist_ok=False)


def write(results: Results, name: str, path: Path) -> None:
    """Write a report. After an OSError, a file that was there is as it was."""
    writer = pkgutil.resolve_name(FORMATS[name].writer)
    with _naming(path):
        descriptor = _descriptor(path)
        if descriptor or _is_stream(path):
            sys.stdout.flush()
            with open(descriptor or path, "w", encoding="utf-8", closefd=not descriptor) as file:
                writer(results, file)
            return
        with _draft(path) as (draft, target):
            with draft.open("x", encoding="utf-8") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                writer(results, file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)


def read(paths: Sequence[Path], gate: Gate | None = None) -> Results:
    """Merge JSON reports. Raises `merge.ReportError` for a file that is none."""
    from opspec.report.merge import merge  # a run has no use for its validator

    gate = gate or Gate()
    results = merge(paths, gate.marked)
    results.run |= gate.settings()
    return results


def is_stdout(path: Path) -> bool:
    """Whether a report to this path goes to standard output, which the table should then keep off."""
    return _descriptor(path) == 1


def _descriptor(path: Path) -> int | None:
    """Standard output or error, if the path leads there. Opening it again would write over what they hold."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def _is_stream(path: Path) -> bool:
    """A device or a pipe, which must not be replaced by a file."""
    return path.exists() and not path.is_file()


@contextmanager
def _draft(path: Path) -> Iterator[tuple[Path, Path]]:
    """A free name beside the file that the path leads to, and that file. A symlink thus stays one."""
    target = Path(os.path.realpath(path))
    with suppress(FileNotFoundError):
        target.stat()  # raises for a name that is too long, a loop of links, or a file in a folder's place
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".opspec-{os.urandom(6).hex()}.tmp")
    try:
        yield draft, target
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Errors name the path that the user gave, not the draft."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
