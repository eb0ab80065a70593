"""`opspec fuzz`."""

from __future__ import annotations

from pathlib import Path

import click

from opspec.cli import common, options
from opspec.cli.gate import gate_options
from opspec.cli.options import Reports, RunOptions, duration, writable_folder
from opspec.plan.selection import Selection
from opspec.report.gate import Gate


@click.command()
@options.spec_paths
@click.option("--budget", metavar="S", default="60", callback=duration, help="Seconds, or such as 5m. Default: 60.")
@options.kernel_option
@options.selection_options
@options.run_options
@click.option("-x", "--exit-first", is_flag=True, help="Stop once the first failure has been shrunk.")
@click.option("--shrink", is_flag=True, help="Simplify a failure's values too, not only its shapes.")
@options.dump_option
@gate_options
@options.report_options
def command(
    paths: tuple[Path, ...],
    budget: float,
    kernel: str | None,
    selection: Selection,
    run: RunOptions,
    exit_first: bool,
    shrink: bool,
    dump: Path | None,
    gate: Gate,
    reports: Reports,
    verbosity: int,
) -> None:
    """Search for faults at random sizes, attrs, layouts and values, within what the specs allow."""
    dump = dump and writable_folder("--dump", dump)
    with common.start(run, selection, reports) as session:
        from opspec.fuzz.search import Search
        from opspec.spec.load import load

        specs = load(paths, kernel=kernel)
        total, groups = session.plan(specs)
        search = Search(session, specs, gate.excuses(session.settings.seed))
        if selection.ids:  # nothing is left to draw
            results = common.collect(session, session.executor.run(groups), total, verbosity, gate)
        else:
            results = common.collect(session, search.results(groups, budget, exit_first), 0, verbosity, gate)
        common.replay(session, specs, results, shrink, dump, search.failed)
    common.finish(results, reports, verbosity)
