"""From the id of a case that the fuzzer drew back to its shapes, so that `--case` can run it again."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from opspec.plan import ids
from opspec.plan.shape_editor import ShapeEditor
from opspec.plan.sizes import Sizes
from opspec.spec.axes import MAX_SIZE
from opspec.spec.schema.rows import COMMON

_NUMBER = r"\d{1,19}"
_PART = re.compile(rf"(?:(.*)=)?({_NUMBER}(?:[x:]{_NUMBER})*:?)", re.ASCII)  # such as 3x5, x=3x5, M=3 and LENS=3:5


def numbers_in(text: str) -> dict[str, tuple[int, ...]]:
    """By name, from the shape's part of an id. A shape without a name is under `COMMON`."""
    parts = (_PART.fullmatch(part) for part in text.split(","))
    found = {part[1] or COMMON: tuple(map(int, re.findall(_NUMBER, part[2]))) for part in parts if part}
    return {name: numbers for name, numbers in found.items() if max(numbers) <= MAX_SIZE}


def with_numbers(editor: ShapeEditor, numbers: Mapping[str, tuple[int, ...]]) -> Sizes | None:
    """The row with these numbers in place of its own. What is computed still follows from them."""
    row: dict[str, Any] = dict(editor.row)
    for key, value in editor.row.items():
        given = numbers.get(ids.of_name(key))
        if key in editor.keys:
            given = given or numbers.get(COMMON, ())
            if len(given) == len(value):
                row[key] = tuple(new if type(old) is int else old for new, old in zip(given, value, strict=True))
        elif given and key in editor.sizes.symbols and type(value) in (int, tuple, list):
            row[key] = given[0] if type(value) is int else type(value)(given)
    return editor.measured(row)
