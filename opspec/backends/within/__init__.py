"""The `within` form: torch's own call, inside a context that puts a library's kernels in the place of torch's."""

from __future__ import annotations

import ast

from opspec.backends.protocol import Backend, Form
from opspec.expr.references import is_reference

NOT_REPLACED = "the context does not replace this op: torch's own code ran"
REPLACED = "the context replaces this op"


def split(text: str) -> tuple[str, str]:
    """`lib.use(fast=True)` as a reference and an argument list."""
    reference, bracket, rest = text.strip().partition("(")
    return reference.strip(), bracket + rest or "()"


def problem(text: object) -> str | None:
    reference, arguments = split(str(text))
    try:
        call = ast.parse(f"f{arguments}", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        call = None
    if is_reference(reference) and isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
        return None
    return "expected a call that gives a context manager, such as flag_gems.use_gems() or file.py:enabled()"


def _problems(form: Form) -> dict[str, str]:
    if found := problem(form.target):
        return {"within": found}
    return {} if "call" in form.options else {"within": "say what to call in the context, as in call: torch.relu"}


BACKEND = Backend(
    name="within",
    loader="opspec.backends.within.kernel:WithinKernel",
    options={"call": {"type": "string", "description": "torch's own op: a reference or an expression"}},
    problems=_problems,
)
