"""A summary in GitHub's Markdown, for a job summary or a comment."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from opspec.report import details, findings, summary, text
from opspec.report.results import Results
from opspec.verdict import BAD, Status

MARKS: dict[Status, str] = {"pass": "✅", "fail": "❌", "error": "❌", "xpass": "❌", "xfail": "⚠️", "skip": "⏭️"}
# GitHub drops a job summary of over 1 MiB.
MAX_TABLE_BYTES = 300_000
MAX_FAILURE_BYTES = 400_000
MAX_FINDINGS = 100
WORST = 10
MAX_REMARKS = 10


def write(results: Results, file: TextIO) -> None:
    file.writelines(f"{line}\n" for line in _lines(results))


def _lines(results: Results) -> Iterator[str]:
    mark = MARKS["pass" if results.exit_code == 0 else "skip" if results.exit_code == 5 else "fail"]
    yield f"## {mark} opspec: {', '.join(words for _, words in summary.totals(results)) or 'no cases'}\n"
    yield from (f"> **{_escape(line)}**\n" for line in summary.warnings(results))
    if setting := summary.setting(results):
        yield f"Ran on {_escape(setting)}.\n"
    yield from (f"{_escape(line)}.\n" for line in summary.closing(results))
    causes = findings.findings(results)
    if len(causes) > 1:
        yield f"{summary.causes(causes)}. The worst:\n\n| | where | what | cases |\n|:--|:--|:--|--:|"
        for each in causes[:WORST]:
            cells = ", ".join(each.tags) or each.result.status, each.title, text.cut(each.gist, 200), f"{each.cases:,}"
            yield f"| {' | '.join(map(_escape, cells))} |"
        yield ""
    shown = findings.shortened(causes, 3)
    yield from _within((_finding(results, each) for each in shown[:MAX_FINDINGS]), MAX_FAILURE_BYTES, "failures")
    if shown[MAX_FINDINGS:]:
        yield f"Not shown: {text.counted(len(shown) - MAX_FINDINGS, 'less urgent cause')}.\n"
    if results:
        yield "### Kernels\n"
        yield from _within(_table(results), MAX_TABLE_BYTES, "rows")
        yield ""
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


def _finding(results: Results, finding: findings.Finding) -> str:
    result = finding.result
    kind = f"{result.kind}: " if result.kind else ""
    lines = [text.inline(kind + text.first_line(details.message(result))), *details.details(result, 30)]
    tags = f" ({', '.join(finding.tags)})" if finding.tags else ""
    parts = [
        f"### {summary.WORDS[result.status]} {_escape(finding.title)}{tags}",
        _escape(finding.headline),
        "\n".join(f"- {_escape(contrast)}" for contrast in finding.contrasts),
        _fenced("\n".join(lines), "text"),
        _fenced(results.rerun(result), "sh"),
        "\n".join(f"- {_escape(note)}" for note in finding.notes(10)),
        finding.hint and f"{_escape(finding.hint.lead)}:\n\n{_fenced(finding.hint.line, 'yaml')}",
        _escape(finding.rest),
    ]
    return "".join(f"{part}\n\n" for part in parts if part)[:-1]


def _escape(words: str) -> str:
    """A backslash before all that starts markup, HTML, maths, an emoji or a link, or ends a table's cell."""
    return re.sub(r"[\\`*_\[\]<>|&~$#@!]|:(?=\S)|(?<=www)\.|^[-+=]", r"\\\g<0>", text.inline(words).strip())


def _fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"
