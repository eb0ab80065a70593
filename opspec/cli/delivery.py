"""The reports that a command was asked for: checked before its work, and written after it."""

from __future__ import annotations

from pathlib import Path

import click

from opspec.cli import Refusal
from opspec.cli.options import Reports
from opspec.report import files, terminal, text
from opspec.report.results import Results


def takes_stdout(reports: Reports) -> bool:
    """Whether all else must then go to standard error."""
    return any(map(files.is_stdout, reports.values()))


def check_reports(reports: Reports) -> None:
    """Refuse, before any work is done, a report that could not be written."""
    taken: dict[Path, str] = {}
    for name, path in reports.items():
        if path.suffix.lower() in (".yaml", ".yml"):  # `--json specs/*.yaml`, with the option taken for a flag
            raise Refusal(text.inline(f"--{name} takes the report's file name, and {path} is a spec's"))
        try:
            files.check_writable(path)
        except OSError as error:
            raise Refusal(text.inline(f"--{name}: cannot write {path}: {error.strerror}")) from None
        if not path.is_char_device() and (other := taken.setdefault(path.resolve(), name)) != name:
            raise Refusal(text.inline(f"--{other} and --{name} would both write {path}"))


def deliver(results: Results, reports: Reports, verbosity: int) -> int:
    """Write the files and show the table. Gives the exit status, which is never 0 if a file is lost."""
    lost = []
    # Files first: they must not wait for a pager, nor be lost if the terminal closes.
    for name, path in reports.items():
        try:
            files.write(results, name, path)
        except OSError as error:
            lost.append(text.inline(f"Error: --{name}: cannot write {path}: {error.strerror}"))
    terminal.show(results, verbosity, terminal.Terminal(stderr=takes_stdout(reports)))
    for line in lost:
        click.echo(line, err=True)
    return 1 if lost and not results.interrupted else results.exit_code
