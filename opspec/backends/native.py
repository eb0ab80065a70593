"""The `c`, `cuda`, `command` and `pypto` forms, as far as they are known without torch."""

from __future__ import annotations

import ast
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from opspec.backends.protocol import Backend, Form

LANGUAGES = {".c": "c", **dict.fromkeys((".cpp", ".cc", ".cxx", ".c++", ".C"), "c++")}
COMPILERS = {"c": ("CC", "cc"), "c++": ("CXX", "c++")}
FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")  # in a word of a command

_TARGET = re.compile(r"(.+?\.(?:c|cpp|cc|cxx|c\+\+|C|cu|cuh|py|dylib|so(?:\.\d+)*)):(\w.*)")
_FLAGS = {"type": ["array", "string"], "items": {"type": "string"}, "description": "compiler flags"}
_SIZE = {"type": ["integer", "string"]}
_SIZES = {"type": ["integer", "string", "array"], "items": _SIZE, "minItems": 1, "maxItems": 3}


def file_and_symbol(form: Form) -> tuple[Path, str]:
    match = _TARGET.fullmatch(str(form.target).strip())
    if not match:
        raise ValueError(f"{form.target!r} is not of the form file:function")
    return form.folder / Path(match[1]).expanduser(), match[2]


def words(value: Any) -> list[str]:
    """Flags or a command, written as a list or as one line."""
    return shlex.split(value) if isinstance(value, str) else [str(word) for word in value]


def compiler(language: str) -> list[str]:
    variable, default = COMPILERS[language]
    return shlex.split(os.environ.get(variable, "")) or [default]


def _suffix(form: Form) -> str | None:
    try:
        return file_and_symbol(form)[0].suffix
    except ValueError:
        return None


def _call_problems(form: Form) -> dict[str, str]:
    found = {}
    try:
        words(form.options.get("flags", ()))
    except ValueError as error:
        found["flags"] = f"cannot split the flags: {error}"
    try:
        call = ast.parse(f"_({form.args or ''}\n)", mode="eval").body
    except (SyntaxError, ValueError):
        return found  # the loader reports it
    if isinstance(call, ast.Call) and call.keywords:
        found["args"] = f"a `{form.backend}` kernel takes its arguments by position, not by keyword"
    return found


def _c_problems(form: Form) -> Mapping[str, str]:
    found = _call_problems(form)
    if _suffix(form) in (None, ".py", ".cu", ".cuh"):
        found["c"] = "write it as file:function, where the file is a .c, a .cpp or a built .so"
    elif _suffix(form) not in LANGUAGES and form.options.get("flags"):
        found["flags"] = "a built library is not compiled, so it takes no flags"
    return found


def _c_requires(form: Form) -> tuple[str, ...]:
    language = LANGUAGES.get(_suffix(form) or "")
    return (compiler(language)[0],) if language else ()


def _cuda_problems(form: Form) -> Mapping[str, str]:
    found = _call_problems(form)
    if missing := [key for key in ("grid", "block") if key not in form.options]:
        found["cuda"] = f"a `cuda` kernel needs {' and '.join(f'`{key}`' for key in missing)}"
    if _suffix(form) not in (".cu", ".cuh"):
        found["cuda"] = "write it as file.cu:kernel"
    return found


def _command_problems(form: Form) -> Mapping[str, str]:
    if form.args is not None:
        return {"args": 'a command has no `args`: name them among its words, as in [./run, "{x}", "{out}"]'}
    given = form.target if isinstance(form.target, list | tuple) else [form.target]
    if not all(isinstance(word, str | int | float) and not isinstance(word, bool) for word in given):
        return {"command": 'each word of a command is text; quote those with braces, as in "{x}"'}
    try:
        command = words(form.target) if isinstance(form.target, str) else words(given)
    except ValueError as error:
        return {"command": f"cannot split the command: {error}"}
    if not command:
        return {"command": "the command is empty"}
    for word in command:
        if set(FIELD.sub("", word)) & set("{}"):
            return {"command": f"{word!r} has a lone brace; write the command as a list, and {{{{ for a real brace"}
        for field in FIELD.finditer(word):
            try:
                if field[1] is not None:
                    ast.parse(field[1].strip(), mode="eval")
            except (SyntaxError, ValueError):
                return {"command": f"{field[0]} is not an expression"}
    return {}


FORMS: tuple[Backend, ...] = (
    Backend(
        "c",
        "opspec.backends.c.kernel:load",
        options={"flags": _FLAGS, "host": {"type": "boolean", "description": "false: it takes device pointers"}},
        pointers=True,
        requires=_c_requires,
        problems=_c_problems,
        host=lambda form: bool(form.options.get("host", True)),
    ),
    Backend(
        "cuda",
        "opspec.backends.cuda.kernel:load",
        options={
            "grid": {**_SIZES, "description": "blocks: one size, or up to three"},
            "block": {**_SIZES, "description": "threads in a block: one size, or up to three"},
            "shared": {**_SIZE, "description": "bytes of dynamic shared memory"},
            "flags": _FLAGS,
        },
        pointers=True,
        compiles=True,
        requires=lambda form: ("cuda", "cuda.bindings"),
        problems=_cuda_problems,
    ),
    Backend(
        "command",
        "opspec.backends.command.kernel:load",
        pointers=True,
        problems=_command_problems,
        host=lambda form: True,
    ),
    Backend(
        "pypto",
        "opspec.backends.pypto.kernel:load",
        pointers=True,
        requires=lambda form: ("pypto",),
    ),
)
