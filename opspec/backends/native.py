"""What the `c`, `cuda` and `command` forms share when a spec is read. It imports no torch."""

from __future__ import annotations

import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from opspec.backends.protocol import Form
from opspec.expr.names import parse_arguments

FLAGS = {"type": ["array", "string"], "items": {"type": "string"}, "description": "compiler flags"}
_TARGET = re.compile(r"(.+?\.(?:c|cpp|cc|cxx|c\+\+|C|cu|cuh|py|dylib|so(?:\.\d+)*)):(\w.*)")


def file_and_symbol(form: Form) -> tuple[Path, str]:
    match = _TARGET.fullmatch(str(form.target).strip())
    if not match:
        raise ValueError(f"{form.target!r} is not of the form file:function")
    return form.folder / Path(match[1]).expanduser(), match[2]


def suffix_of(form: Form) -> str | None:
    match = _TARGET.fullmatch(str(form.target).strip())
    return Path(match[1]).suffix if match else None


def words(value: Any) -> list[str]:
    """Flags or a command, written as a list or as one line."""
    return [str(word) for word in value] if isinstance(value, list | tuple) else shlex.split(str(value))


def call_problems(form: Form) -> dict[str, str]:
    found = {}
    try:
        words(form.options.get("flags", ()))
    except ValueError as error:
        found["flags"] = f"cannot split the flags: {error}"
    with suppress(SyntaxError, ValueError):  # the spec's loader reports these
        if getattr(parse_arguments(form.args or ""), "keywords", None):
            found["args"] = f"a `{form.backend}` kernel takes its arguments by position, not by keyword"
    return found
