"""Data to YAML that opspec reads back as the same data, and as a person would have written it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from opspec.dtypes import DType
from opspec.spec.yaml_nodes import typed

WIDTH = 120
_WORD = re.compile(r"[A-Za-z_][\w./-]*(:[\w.]+)?", re.ASCII)


def flow(value: Any) -> str:
    """On one line."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, DType):
        return f"torch.{value}"
    if isinstance(value, str):
        plain = _WORD.fullmatch(value) and isinstance(typed(value), str)
        return value if plain else json.dumps(value, ensure_ascii=not value.isprintable())
    if isinstance(value, float):
        return repr(float(value))
    return json.dumps(value)


def _lines(keys: Mapping[str, Any], indent: str) -> Iterable[str]:
    for key, value in keys.items():
        head = f"{indent}{flow(key)}:"
        line = f"{head} {flow(value)}"
        if isinstance(value, Mapping) and value and (len(line) > WIDTH or key == "suites"):
            yield head
            yield from _lines(value, indent + "  ")
        elif isinstance(value, list | tuple) and len(line) > WIDTH:
            yield head
            yield from (f"{indent}  - {flow(item)}" for item in value)
        else:
            yield line


def document(keys: Mapping[str, Any], comments: Iterable[str] = ()) -> str:
    remarks = [f"# {line}" for comment in comments for line in comment.splitlines()]
    return "\n".join([*remarks, *_lines(keys, "")]) + "\n"


def create(path: Path, text: str) -> None:
    """A new file, whole or not at all. Raises `FileExistsError` rather than overwrite."""
    path.touch(exist_ok=False)
    try:
        path.write_text(text, encoding="utf-8")
    except OSError:
        path.unlink()
        raise
