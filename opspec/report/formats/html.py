"""The HTML report: one file that needs no network."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, TextIO

from opspec.report import details, summary, text
from opspec.report.causes import cause_of, gist
from opspec.report.findings import Finding, findings
from opspec.report.formats import json
from opspec.report.results import Results, worst_error
from opspec.verdict import BAD, Result

MAX_LINES = 200
MAX_REMARKS = 100
VERDICTS = {0: "Passed", 1: "Failed", 5: "Nothing was judged", 130: "Interrupted"}  # by exit status


def write(results: Results, file: TextIO) -> None:
    import jinja2  # only this report pays for the import

    loader = jinja2.PackageLoader("opspec.report.formats")
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters.update(inline=text.inline, value=text.value, counted=text.counted, script=_script)
    causes, rows = findings(results), results.rows
    commands: dict[str, int] = {}  # filled while the cases are written
    page = templates.get_template("page.html").generate(
        results=results,
        summary=summary,
        verdict=VERDICTS[results.exit_code],
        rows=rows,
        dtypes=summary.dtypes(rows),
        causes=causes,
        remarks={topic: list(summary.remarks(results, topic, MAX_REMARKS)) for topic in summary.TOPICS},
        cases=_cases(results, causes, commands),
        commands=commands,
    )
    file.writelines(page)


def _cases(results: Results, causes: Sequence[Finding], commands: dict[str, int]) -> Iterator[str]:
    """One line for each case. Its detail stays JSON text, which the page parses when it is asked for."""
    groups = [(number, group) for number, finding in enumerate(causes, 1) for group in finding.groups]
    owners = {(group.row, cause): number for number, group in groups for cause in group.causes}
    examples = {(group.row, group.result.id, group.result.source) for _, group in groups}
    remarks = {
        (topic, gist(remark.text)[1]): f"{topic}-{min(number, MAX_REMARKS + 1)}"
        for topic in summary.TOPICS
        for number, remark in enumerate(results.remarks(topic), 1)
    }
    for number, row in enumerate(results.rows):
        for result in results.of(row):
            bad, id = result.status in BAD, text.inline(result.id)
            said = [(result.status, result.message), *(("note", note) for note in result.notes)]
            # Most commands differ only in the id.
            command = results.rerun(result).replace(f" --case {id}", "\0", 1)
            brief = [
                *(number, result.status, result.severity, result.baseline, id, text.inline(result.dtype)),
                *map(text.inline, (result.variant, result.kind or "", text.first_line(details.message(result)))),
                owners.get((row, cause_of(result))) if bad else None,
                bad and (row, result.id, result.source) in examples,
                [remarks[key] for topic, words in said if (key := (topic, gist(words)[1])) in remarks],
                commands.setdefault(command, len(commands)),
            ]
            yield f"{_script(brief)}\t{_script(_detail(result))}"


def _detail(result: Result) -> dict[str, Any]:
    figures = {
        "worst error": text.ulps(worst_error(result)) and f"{text.ulps(worst_error(result))} ulps",
        "resolution": result.resolution and summary.relative(result.resolution),
        "elements judged": result.judged and f"{result.judged:,}",
        "not judged": result.unjudged and f"{result.unjudged:,}",
    }
    detail: dict[str, Any] = {
        "figures": ", ".join(f"{name}: {figure}" for name, figure in figures.items() if figure),
        "more": text.excerpt(details.message(result).lstrip().partition("\n")[2], MAX_LINES),
        "notes": list(map(text.inline, result.notes)),
        "printed": text.excerpt(result.printed, MAX_LINES),
        "extras": list(details.extras(result)),
    }
    if evidence := result.evidence:
        detail |= {
            "output": text.inline(evidence.output),
            "shape": evidence.shape,
            "wrong": evidence.wrong,
            "samples": details.samples(evidence),
            "heat": [bytes(min(max(percent, 0), 100) for percent in row).hex() for row in evidence.heat],
            "histogram": [(text.inline(label), count) for label, count in evidence.histogram],
        }
    return {name: value for name, value in detail.items() if value}


def _script(value: Any) -> str:
    """JSON that cannot end the script element which holds it."""
    return json.dumps(value).replace("<", "\\u003c")
