"""The `c` form: a function in a C or C++ file, or in a built library."""

import os
import shlex

from opspec.backends.native import FLAGS, call_problems, suffix_of
from opspec.backends.protocol import Backend, Form

LANGUAGES = {".c": "c", **dict.fromkeys((".cpp", ".cc", ".cxx", ".c++", ".C"), "c++")}


def compiler(language: str) -> list[str]:
    variable, default = ("CC", "cc") if language == "c" else ("CXX", "c++")
    return shlex.split(os.environ.get(variable, "")) or [default]


def _problems(form: Form) -> dict[str, str]:
    found = call_problems(form)
    if suffix_of(form) in (None, ".py", ".cu", ".cuh"):
        found["c"] = "write it as file:function, where the file is a .c, a .cpp or a built .so"
    elif suffix_of(form) not in LANGUAGES and form.options.get("flags"):
        found["flags"] = "a built library is not compiled, so it takes no flags"
    return found


def _requires(form: Form) -> tuple[str, ...]:
    language = LANGUAGES.get(suffix_of(form) or "")
    return (compiler(language)[0],) if language else ()


BACKEND = Backend(
    name="c",
    loader="opspec.backends.c.kernel:load",
    options={"flags": FLAGS, "host": {"type": "boolean", "description": "false: it takes device pointers"}},
    pointers=True,
    requires=_requires,
    problems=_problems,
    host=lambda form: bool(form.options.get("host", True)),
    repro="opspec.backends.c.repro:write",
)
