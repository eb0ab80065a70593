"""`opspec run`."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from opspec.cli import common, options
from opspec.cli.gate import gate_options
from opspec.cli.options import Command, Reports, RunOptions, duration, writable_folder
from opspec.plan.selection import Selection
from opspec.report import text
from opspec.report.gate import Gate
from opspec.session.budget import Budget
from opspec.session.last_failed import LastFailed
from opspec.workers.outcomes import Recorder

if TYPE_CHECKING:
    from opspec.session.session import Session
    from opspec.spec.load import Spec


def all_options(command: Command) -> Command:
    """All that `run_specs` takes from the command line."""
    return options.decorated(
        command,
        options.selection_options,
        click.option("--last-failed", is_flag=True, help="Only the cases that failed when last run from here."),
        options.run_options,
        click.option("-x", "--exit-first", is_flag=True, help="Stop at the first failure."),
        click.option("--max-failures", metavar="N", type=click.IntRange(1), help="Stop each kernel at N failures."),
        click.option("--budget", metavar="S", callback=duration, help="Run what fits in S seconds, or in 5m or 1h."),
        click.option("--sanitize", is_flag=True, help="Call a few cases of each kernel under compute-sanitizer."),
        click.option("--shrink", is_flag=True, help="Look for a small input that fails in the same way."),
        options.dump_option,
        gate_options,
        options.report_options,
    )


def run_specs(
    source: tuple[Path, ...] | Callable[[Session], list[Spec]],
    kernel: str | None,
    *,
    selection: Selection,
    run: RunOptions,
    reports: Reports,
    verbosity: int,
    gate: Gate,
    last_failed: bool,
    exit_first: bool,
    max_failures: int | None,
    budget: float | None,
    sanitize: bool,
    shrink: bool,
    dump: Path | None,
) -> None:
    """`source` holds the paths of specs, or makes the specs."""
    if sanitize and run.scheduler is not None:
        raise click.UsageError("--sanitize needs a GPU of this machine, so it cannot go with --scheduler; use --shard")
    history, clock = LastFailed(Path.cwd()), budget and Budget(budget)
    if last_failed and run.seed is None:
        run = dataclasses.replace(run, seed=history.seed)
    dump = dump and writable_folder("--dump", dump)
    with common.start(run, selection, reports) as session:
        from opspec.spec.load import load

        specs = source(session) if callable(source) else load(source, kernel=kernel)
        from opspec.session.precompile import compiling_ahead

        executor = session.executor
        total, groups = session.plan(specs)
        executor.preload += ("opspec.repro.dump.job",) if dump else ()  # or each dump's fresh worker would import it
        if last_failed:
            if failed := history.narrow(specs, selection, session.device):
                total, groups = sum(len(group.cases) for group in failed), iter(failed)
            else:
                click.echo("None of these cases failed last time: running them all.", err=True)
        recorder = Recorder(max_failures, exit_first, gate.excuses(session.settings.seed))
        first = gate.unknown(history.failed)  # a baseline's many failures would use up the budget
        stream = clock.run(session, groups, recorder, first) if clock else executor.run(groups, recorder)
        if sanitize:
            from opspec.session.sanitize import sanitized

            stream = sanitized(session, specs, stream, lambda line: click.echo(text.inline(line), err=True))
        stream = history.follow(stream, session.settings.seed)
        with compiling_ahead(session, [] if last_failed or clock else specs):
            results = common.collect(session, stream, total, verbosity, gate)
        results.run["rerun"] += ["--sanitize"] * sanitize
        common.replay(session, specs, results, shrink, dump)
    common.finish(results, reports, verbosity)


@click.command()
@options.spec_paths
@options.kernel_option
@all_options
def command(paths: tuple[Path, ...], kernel: str | None, **given: Any) -> None:
    """Run the specs in these files and folders."""
    run_specs(paths, kernel, **given)
