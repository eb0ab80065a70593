"""The HTML report: one file that needs no network."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TextIO

from opspec.report import details, findings, summary, text
from opspec.report.formats import json
from opspec.report.results import Results, worst_error
from opspec.verdict import BAD, Result

MAX_CAUSES = 5
MAX_LINES = 200


def write(results: Results, file: TextIO) -> None:
    import jinja2  # only this report pays for the import

    loader = jinja2.PackageLoader("opspec.report.formats")
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters.update(inline=text.inline, value=text.value)
    shown = findings.shortened(findings.findings(results), MAX_CAUSES)
    rows = results.rows
    page = templates.get_template("page.html").generate(
        results=results,
        summary=summary,
        rows=rows,
        dtypes=summary.dtypes(rows),
        findings=[(finding, _script(_failure(results, finding.result))) for finding in shown],
        cases=_cases(results),
    )
    file.writelines(page)


def _cases(results: Results) -> Iterator[str]:
    """One line for each case. A failure's detail stays JSON text, which the page parses when it is asked for."""
    for number, row in enumerate(results.rows):
        for result in results.of(row):
            words = "; ".join(filter(None, [text.first_line(result.message), *result.notes]))
            names = map(text.inline, (result.id, result.dtype, result.variant, result.kind or "", words))
            line = _script([number, result.status, text.ulps(worst_error(result)), *names])
            yield f"{line}\t{_script(_failure(results, result))}" if result.status in BAD else line


def _failure(results: Results, result: Result) -> dict[str, Any]:
    failure: dict[str, Any] = {
        "id": text.inline(result.id),
        "message": text.excerpt(details.message(result), MAX_LINES),
        "printed": text.excerpt(result.printed, MAX_LINES),
        "extras": list(details.extras(result)),
        "rerun": results.rerun(result),
    }
    if evidence := result.evidence:
        failure |= {
            "output": text.inline(evidence.output),
            "shape": evidence.shape,
            "wrong": evidence.wrong,
            "samples": details.samples(evidence),
            "heat": [bytes(min(max(percent, 0), 100) for percent in row).hex() for row in evidence.heat],
            "histogram": [(text.inline(label), count) for label, count in evidence.histogram],
        }
    return failure


def _script(value: Any) -> str:
    """JSON that cannot end the script element which holds it."""
    return json.dumps(value).replace("<", "\\u003c")
