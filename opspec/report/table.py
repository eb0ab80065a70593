"""The terminal's table: a row for each op and kernel, and a column for each dtype."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.table import Table
from rich.text import Text

from opspec.report import overview, text
from opspec.report.store import Row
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
# Ever narrower: with short dtype names ("bf16"), then also with the counts of a cell one above the other.
FORMS = ((False, False), (True, False), (True, True))
_SHORT = {"bfloat": "bf", "float8_": "", "float": "f", "uint": "u", "int": "i", "complex": "c"}


def tables(rows: Sequence[Row], width: int) -> Iterator[Table]:
    """One table if it can be made to fit; otherwise several, each with some of the dtypes."""
    dtypes = overview.dtypes(rows)
    while dtypes:
        count = 1
        while count < len(dtypes) and _width(rows, dtypes[: count + 1], True, True, width) <= width:
            count += 1
        # Floats and integers mostly belong to different ops, so a break between them repeats few rows.
        count = min(range(count, count // 2, -1), key=lambda n: len(_having(_having(rows, dtypes[:n]), dtypes[n:])))
        some, dtypes = dtypes[:count], dtypes[count:]
        tight, stacked = next((form for form in FORMS if _width(rows, some, *form, width) <= width), FORMS[-1])
        yield _table(rows, some, tight, stacked, width)


def _having(rows: Sequence[Row], dtypes: Sequence[str]) -> list[Row]:
    return [row for row in rows if not row.dtypes.keys().isdisjoint(dtypes)]


def _heading(dtype: str, tight: bool) -> str:
    return text.inline(re.sub("|".join(_SHORT), lambda found: _SHORT[found[0]], dtype) if tight else dtype)


def _name_width(rows: Sequence[Row], width: int) -> int:
    return min(max(len("op/kernel"), *(cell_len(text.inline(row.name)) for row in rows)), width // 2)


def _width(rows: Sequence[Row], dtypes: Sequence[str], tight: bool, stacked: bool, width: int) -> int:
    rows = _having(rows, dtypes)
    total = _name_width(rows, width) + GAP + max(len("ulps"), *(len(overview.worst(row, dtypes)) for row in rows))
    for dtype in dtypes:
        cells = [[words for _, words in overview.counts(row.dtypes.get(dtype))] for row in rows]
        lines = (line for cell in cells for line in (cell if stacked else [" ".join(cell)]))
        total += GAP + max(cell_len(_heading(dtype, tight)), *map(len, lines))
    return total


def _table(rows: Sequence[Row], dtypes: Sequence[str], tight: bool, stacked: bool, width: int) -> Table:
    rows = _having(rows, dtypes)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    table.add_column("op/kernel", width=_name_width(rows, width), overflow="fold")
    for heading in (*(_heading(dtype, tight) for dtype in dtypes), "ulps"):
        table.add_column(Text(heading), justify="right", overflow="fold")
    for row in rows:
        cells = (
            Text("\n" if stacked else " ").join(
                Text(words, STYLES[status]) for status, words in overview.counts(row.dtypes.get(dtype))
            )
            for dtype in dtypes
        )
        name = Text(text.inline(row.name), "bold" if row.count(*BAD) else "")
        table.add_row(name, *(cell or Text("-", "dim") for cell in cells), Text(overview.worst(row, dtypes)))
    return table
