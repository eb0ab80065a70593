"""A summary in GitHub's Markdown, for a job summary or a comment."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from opspec.report import findings, summary, text
from opspec.report.results import Results
from opspec.verdict import BAD, Status

MARKS: dict[Status, str] = {"pass": "✅", "fail": "❌", "error": "❌", "xpass": "❌", "xfail": "⚠️", "skip": "⏭️"}
# GitHub drops a job summary of over 1 MiB.
MAX_TABLE_BYTES = 300_000
MAX_FAILURE_BYTES = 400_000
MAX_KERNELS = 50
MAX_REMARKS = 10


def write(results: Results, file: TextIO) -> None:
    file.writelines(f"{line}\n" for line in _lines(results))


def _lines(results: Results) -> Iterator[str]:
    mark = MARKS["pass" if results.exit_code == 0 else "skip" if results.exit_code == 5 else "fail"]
    yield f"## {mark} opspec: {', '.join(words for _, words in summary.totals(results)) or 'no cases'}\n"
    yield from (f"> **{_escape(line)}**\n" for line in summary.warnings(results))
    if setting := summary.setting(results):
        yield f"Ran on {_escape(setting)}.\n"
    if results:
        yield from _within(_table(results), MAX_TABLE_BYTES, "rows")
        yield ""
    shown = findings.findings(results, kernels=MAX_KERNELS)
    yield from _within(map(_finding, shown), MAX_FAILURE_BYTES, "failures")
    if left_out := {row.name for row in results.rows if row.causes} - {name for one in shown for name in one.names}:
        yield f"Not shown: the failures of {text.counted(len(left_out), 'more kernel')}.\n"
    for topic, heading in summary.TOPICS.items():
        if found := list(summary.remarks(results, topic, MAX_REMARKS)):
            yield f"### {heading}\n\n| cases | |\n|--:|:--|"
            yield from (f"| {count} | {_escape(text.cut(words))} |" for count, words in found)
            yield ""
    if unjudged := summary.unjudged(results):
        yield _escape(unjudged)


def _within(blocks: Iterable[str], budget: int, noun: str) -> Iterator[str]:
    for block in blocks:
        budget -= len(block.encode())
        if budget < 0:
            yield f"\nFurther {noun} are left out; the JSON and HTML reports have them all.\n"
            return
        yield block


def _table(results: Results) -> Iterator[str]:
    rows = sorted(results.rows, key=lambda row: not row.count(*BAD))
    dtypes = summary.dtypes(rows)
    yield f"| op/kernel | {' | '.join(map(_escape, dtypes))} | worst error, ulps | resolution |"
    yield "|:--|" + "--:|" * (len(dtypes) + 2)
    for row in rows:
        counts = (summary.counts(row.dtypes.get(dtype)) for dtype in dtypes)
        cells = ("<br>".join(f"{MARKS[status]} {words}" for status, words in cell) for cell in counts)
        figures = summary.worst(row, dtypes), summary.resolution(row, dtypes)
        yield f"| {' | '.join((_escape(row.name), *cells, *figures))} |"


def _finding(finding: findings.Finding) -> str:
    result = finding.result
    kind = f"{result.kind}: " if result.kind else ""
    lines = [text.inline(kind + text.first_line(findings.message(result))), *findings.details(result, 30)]
    parts = [
        f"### {summary.WORDS[result.status]} {_escape(finding.title)}",
        _escape(finding.headline),
        "\n".join(f"- {_escape(contrast)}" for contrast in finding.contrasts),
        _fenced("\n".join(lines), "text"),
        _fenced(finding.rerun, "sh"),
        _escape(finding.rest),
    ]
    return "".join(f"{part}\n\n" for part in parts if part)[:-1]


def _escape(words: str) -> str:
    """A backslash before all that starts markup, HTML, maths, an emoji or a link, or ends a table's cell."""
    return re.sub(r"[\\`*_\[\]<>|&~$#@!]|:(?=\S)|(?<=www)\.|^[-+=]", r"\\\g<0>", text.inline(words).strip())


def _fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"
