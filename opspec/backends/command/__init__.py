"""The `command` form: a program that reads and writes raw .bin files."""

import ast
import re

from opspec.backends.native import words
from opspec.backends.protocol import Backend, Form

FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")  # in a word of a command: an escaped brace, or {expression}


def _problems(form: Form) -> dict[str, str]:
    if form.args is not None:
        return {"args": 'a command has no `args`: name them among its words, as in [./run, "{x}", "{out}"]'}
    given = form.target if isinstance(form.target, list | tuple) else [form.target]
    if not all(isinstance(word, str | int | float) and not isinstance(word, bool) for word in given):
        return {"command": 'each word of a command is text; quote those with braces, as in "{x}"'}
    try:
        command = words(form.target)
    except ValueError as error:
        return {"command": f"cannot split the command: {error}"}
    for word in command:
        if set(FIELD.sub("", word)) & set("{}"):
            return {"command": f"{word!r} has a lone brace; write the command as a list, and {{{{ for a real brace"}
        for field in FIELD.finditer(word):
            try:
                if field[1] is not None:
                    ast.parse(field[1].strip(), mode="eval")
            except (SyntaxError, ValueError):
                return {"command": f"{field[0]} is not an expression"}
    return {} if command else {"command": "the command is empty"}


BACKEND = Backend(
    name="command",
    loader="opspec.backends.command.kernel:CommandKernel",
    pointers=True,
    problems=_problems,
    host=lambda form: True,
    repro="opspec.backends.command.repro:write",
)
