"""`opspec audit`."""

from __future__ import annotations

import dataclasses
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from opspec.cli import common, options
from opspec.cli.options import RunOptions
from opspec.cli.signals import on_signal
from opspec.plan.selection import Selection

if TYPE_CHECKING:
    from opspec.audit.report import Report

JOB = "opspec.audit.job:audit_group"


def _finish(report: Report, file: Path | None, verbosity: int) -> NoReturn:
    from opspec.report import files, terminal, text

    piped, lost = bool(file and files.is_stdout(file)), None
    try:
        if piped:
            click.echo(report.as_json(), nl=False)
        elif file:
            file.write_text(report.as_json(), encoding="utf-8")
    except OSError as error:
        lost = text.inline(f"--json: cannot write {file}: {error.strerror}")
    terminal.print_lines(terminal.Terminal(stderr=piped), report.lines(verbosity))
    if lost:
        raise click.ClickException(lost)
    sys.exit(report.exit_code)


@click.command()
@options.spec_paths
@options.selection_options
@options.run_options
@click.option("--json", type=click.Path(dir_okay=False, readable=False, path_type=Path), help="Write a report in JSON.")
@click.option("-v", "--verbose", is_flag=True, help="Show what became of each wrong kernel.")
@click.option("-q", "--quiet", is_flag=True, help="Show only blind spots and the totals.")
def command(
    paths: tuple[Path, ...], selection: Selection, run: RunOptions, json: Path | None, verbose: bool, quiet: bool
) -> None:
    """Test the specs: which plainly wrong kernels would they pass?

    The wrong kernels are made out of the golden. No kernel is loaded.
    """
    if selection.ids or selection.shard:
        raise click.UsageError("--case and --shard do not apply: a spec is audited with all its cases together")
    device = run.device or "cpu"
    run = dataclasses.replace(run, device=device)
    with common.start(run, selection, {"json": json} if json else {}, JOB) as session:
        from opspec.audit import planning, report
        from opspec.plan import matrix
        from opspec.report.terminal import Progress
        from opspec.spec.load import load

        specs = load(paths)
        matrix.count(specs, selection, device)  # raises for any mistake, before anything runs
        groups = list(planning.groups(specs, selection))
        suites = {(group.workload.key, k): having for group in groups for k, having in group.job_input.suites.items()}
        results = {}
        on_signal(session.executor.interrupt)
        with Progress(len(suites), quiet) as progress:
            for result in session.executor.run(groups):
                progress.advance(result)
                if selection == Selection() or result.code != "no_case":
                    results[result.id, result.kernel] = result
    entries = [report.entry_of(results[key], having[0]) for key, having in suites.items() if key in results]
    seed, interrupted = session.settings.seed, session.executor.interrupted
    _finish(report.Report(entries, seed, interrupted, planning.left_out(specs)), json, verbose - quiet)


# The shared options, as far as they differ here.
for option in command.params:
    if isinstance(option, click.Option) and option.name in ("ids", "shard"):
        option.hidden = True
    elif isinstance(option, click.Option) and option.name == "device":
        option.help = "Where the goldens run. Default: cpu."
