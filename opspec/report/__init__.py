"""Results, and what is made of them: the terminal's table, and files."""

from typing import NamedTuple


class Format(NamedTuple):
    title: str
    writer: str  # "module:function", taking Results and a text file; imported only when it is asked for


FORMATS = {
    "json": Format("JSON", "opspec.report.jsonfile:write"),
    "junit": Format("JUnit XML", "opspec.report.junit:write"),
    "html": Format("HTML", "opspec.report.page:write"),
    "markdown": Format("Markdown", "opspec.report.markdown:write"),
}
