"""`opspec report`: merge JSON reports, and make any other report from them."""

from __future__ import annotations

from pathlib import Path

import click

from opspec.cli import Refusal
from opspec.cli.delivery import check_reports, deliver
from opspec.cli.gate import gate_options
from opspec.cli.options import Reports, report_options
from opspec.report import files, text
from opspec.report.gate import Gate


@click.command()
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@gate_options
@report_options
def command(paths: tuple[Path, ...], gate: Gate, reports: Reports, verbosity: int) -> None:
    """Merge JSON reports, and write any other report from them.

    The exit status is that of the whole run. It is not 0 if a shard is missing, repeated or interrupted.
    """
    from opspec.report.merge import ReportError

    check_reports(reports)
    try:
        results = files.read(paths, gate)
    except ReportError as error:
        raise Refusal(text.inline(str(error))) from None
    raise SystemExit(deliver(results, reports, verbosity))
