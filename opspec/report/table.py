"""The terminal's table: a row for each op and kernel, and a column for each dtype."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich import box
from rich.cells import cell_len
from rich.table import Table
from rich.text import Text

from opspec.report import summary, text
from opspec.report.results import Row
from opspec.verdict import BAD, Status

STYLES: dict[Status, str] = {
    "pass": "green",
    "fail": "bold red",
    "error": "bold magenta",
    "xpass": "bold red",
    "xfail": "cyan",
    "skip": "yellow",
}
GAP = 2
_SHORT = {"bfloat": "bf", "float8_": "", "float": "f", "uint": "u", "int": "i", "complex": "c"}


class _Look(NamedTuple):
    short: bool = False  # "bf16"
    bare: bool = False  # passes are a number with no "ok"
    stacked: bool = False  # a cell's counts stand one above the other


LOOKS = (_Look(), _Look(short=True), _Look(short=True, stacked=True), _Look(short=True, stacked=True, bare=True))


def tables(rows: Sequence[Row], width: int) -> Iterator[Table]:
    """One table if it can be made to fit; otherwise several, each with some of the dtypes."""
    dtypes = summary.dtypes(rows)
    while dtypes:
        count = 1
        while count < len(dtypes) and _width(rows, dtypes[: count + 1], LOOKS[-1], width) <= width:
            count += 1
        # Floats and integers mostly belong to different ops, so a break between them repeats few rows.
        count = min(range(count, count // 2, -1), key=lambda n: len(_having(_having(rows, dtypes[:n]), dtypes[n:])))
        some, dtypes = dtypes[:count], dtypes[count:]
        look = next((look for look in LOOKS if _width(rows, some, look, width) <= width), LOOKS[-1])
        yield _table(_having(rows, some), some, look, width)


def _having(rows: Sequence[Row], dtypes: Sequence[str]) -> list[Row]:
    return [row for row in rows if not row.dtypes.keys().isdisjoint(dtypes)]


def _heading(dtype: str, look: _Look) -> str:
    return text.inline(re.sub("|".join(_SHORT), lambda found: _SHORT[found[0]], dtype) if look.short else dtype)


def _cell(row: Row, dtype: str, look: _Look) -> list[tuple[Status, str]]:
    parts = summary.counts(row.dtypes.get(dtype))
    return [(status, words.split()[0] if look.bare and status == "pass" else words) for status, words in parts]


def _name_width(rows: Sequence[Row], width: int) -> int:
    return min(max(len("op/kernel"), *(cell_len(text.inline(row.name)) for row in rows)), width // 2)


def _figures(rows: Sequence[Row], dtypes: Sequence[str], look: _Look) -> dict[str, list[str]]:
    """The columns after those of the dtypes."""
    found = {"ulps": [summary.worst(row, dtypes) for row in rows]}
    if set(column := [summary.resolution(row, dtypes) for row in rows]) != {"-"}:
        found["resol." if look.short else "resolution"] = column
    return found


def _width(rows: Sequence[Row], dtypes: Sequence[str], look: _Look, width: int) -> int:
    rows = _having(rows, dtypes)
    total = _name_width(rows, width)
    total += sum(GAP + max(len(heading), *map(len, column)) for heading, column in _figures(rows, dtypes, look).items())
    for dtype in dtypes:
        cells = [[words for _, words in _cell(row, dtype, look)] for row in rows if dtype in row.dtypes]
        lines = (line for cell in cells for line in (cell if look.stacked else [" ".join(cell)]))
        total += GAP + max(cell_len(_heading(dtype, look)), *map(len, lines))
    return total


def _table(rows: Sequence[Row], dtypes: Sequence[str], look: _Look, width: int) -> Table:
    # Pad on the right: rich 13 widens a first column by its left padding, though `pad_edge` is off.
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, GAP - 1, 0, 0))
    table.add_column("op/kernel", width=_name_width(rows, width), overflow="fold")
    figures = _figures(rows, dtypes, look)
    for heading in (*(_heading(dtype, look) for dtype in dtypes), *figures):
        table.add_column(Text(heading), justify="right", overflow="fold")
    between = Text("\n" if look.stacked else " ")
    for row, *ends in zip(rows, *figures.values(), strict=True):
        cells = (between.join(Text(words, STYLES[status]) for status, words in _cell(row, d, look)) for d in dtypes)
        name = Text(text.inline(row.name), "bold" if row.count(*BAD) else "")
        table.add_row(name, *(cell or Text("-", "dim") for cell in cells), *map(Text, ends))
    return table
