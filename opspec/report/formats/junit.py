"""JUnit XML, in the dialect of Maven Surefire that Jenkins, GitLab and the GitHub actions read."""

from __future__ import annotations

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

from opspec.report import details, summary, text
from opspec.report.results import Results, Row
from opspec.report.severity import excuse
from opspec.verdict import Result

# An xfail or an excused failure is no pass, and an xpass fails the run, as with pytest's `strict`.
ELEMENTS = {"fail": "failure", "xpass": "failure", "error": "error", "skip": "skipped", "xfail": "skipped"}
MAX_LINES = 200


def write(results: Results, file: TextIO) -> None:
    rows = results.rows
    # A reader sees no exit status, so an unfinished run has to show as an error.
    problems = (
        summary.problems(results) if results.interrupted or results.problems or results.no_cases(fails=True) else []
    )
    file.write('<?xml version="1.0" encoding="utf-8"?>\n')
    file.write(f'<testsuites name="opspec"{_attributes(_counts(rows, len(problems), results.excused))}>\n')
    pairs = ({"name": name, "value": text.value(value)} for name, value in results.environment.items())
    properties = "".join(f"<property{_attributes(pair)}/>" for pair in pairs)
    for row in rows:
        cases = results.of(row) if results.excused and row.causes else ()
        excused = sum(bool(excuse(result, results.fail_on)) for result in cases)
        counts = {**_counts([row], 0, excused), "skipped": row.count("skip", "xfail") + excused}
        file.write(f"<testsuite{_attributes({'name': row.name, **counts})}>\n")
        if properties:
            file.write(f"<properties>{properties}</properties>\n")
        file.writelines(_case(results, result) for result in results.of(row))
        file.write("</testsuite>\n")
    if problems:
        file.write(f'<testsuite name="opspec"{_attributes(_counts([], len(problems)))} skipped="0">\n')
        for problem in problems:
            file.write(f'<testcase classname="opspec"{_attributes({"name": problem})} time="0.000">')
            file.write(f'<error type="incomplete"{_attributes({"message": problem})}/></testcase>\n')
        file.write("</testsuite>\n")
    file.write("</testsuites>\n")


def _counts(rows: Sequence[Row], problems: int = 0, excused: int = 0) -> dict[str, object]:
    return {
        "tests": sum(row.count() for row in rows) + problems,
        "failures": sum(row.count("fail", "xpass") for row in rows) - excused,
        "errors": sum(row.count("error") for row in rows) + problems,
        "time": f"{sum(cell.seconds for row in rows for cell in row.dtypes.values()):.3f}",
    }


def _case(results: Results, result: Result) -> str:
    names = _attributes({"classname": f"{result.op}.{result.kernel}", "name": result.id})
    opening = f'<testcase{names} time="{result.seconds:.3f}"'
    element = ELEMENTS.get(result.status)
    if element is None:
        return f"{opening}/>\n"
    message = text.first_line(details.message(result))
    why = "expected failure" if result.status == "xfail" else excuse(result, results.fail_on)
    if element == "skipped" or why:
        reason = f"{why}: {message}" if why else message
        return f"{opening}><skipped{_attributes({'message': reason})}/></testcase>\n"
    lines = [text.inline(message), *details.details(result._replace(printed=""), MAX_LINES), results.rerun(result)]
    attributes = _attributes({"type": result.kind or result.status, "message": message})
    printed = text.excerpt(result.printed, MAX_LINES)
    output = f"<system-out>{_body(printed)}</system-out>" if printed else ""
    return f"{opening}><{element}{attributes}>{_body(lines)}</{element}>{output}</testcase>\n"


def _attributes(values: Mapping[str, object]) -> str:
    return "".join(f' {name}="{html.escape(text.inline(str(value)))}"' for name, value in values.items())


def _body(lines: Iterable[str]) -> str:
    return html.escape("\n".join(lines), quote=False)
