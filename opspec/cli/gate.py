"""`--fail-on` and `--known`."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import click

from opspec.cli import Refusal
from opspec.cli.options import Command, decorated
from opspec.report import text
from opspec.report.gate import Gate
from opspec.report.severity import SEVERITIES
from opspec.verdict import Severity


def gate_options(command: Command) -> Command:
    """Passes `gate: Gate`."""

    @functools.wraps(command)
    def wrapper(*, fail_on: Severity | None, known: tuple[Path, ...], **values: Any) -> Any:
        try:
            gate = Gate(fail_on, known)
        except ValueError as error:
            raise Refusal(text.inline(f"--known: {error}")) from None
        return command(gate=gate, **values)

    severity, file = click.Choice(SEVERITIES, case_sensitive=False), click.Path(path_type=Path)
    return decorated(
        wrapper,
        click.option("--fail-on", type=severity, help="The least severity that fails the run. Default: low."),
        click.option("--known", metavar="FILE", type=file, multiple=True, help="Excuse this JSON report's failures."),
    )
