"""Results, and what is made of them: the terminal's table, and files."""

from typing import NamedTuple


class Format(NamedTuple):
    title: str
    writer: str  # "module:function", taking Results and a text file; imported only when it is asked for


FORMATS = {
    "json": Format("JSON", "opspec.report.formats.json:write"),
    "junit": Format("JUnit XML", "opspec.report.formats.junit:write"),
    "html": Format("HTML", "opspec.report.formats.html:write"),
    "markdown": Format("Markdown", "opspec.report.formats.markdown:write"),
}
