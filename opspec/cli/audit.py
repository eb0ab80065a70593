"""`opspec audit`."""

from __future__ import annotations

import dataclasses
import sys
from pathlib import Path

import click

from opspec.cli import flow, options
from opspec.cli.options import Where
from opspec.plan.selection import Selection

JOB = "opspec.audit.job:audit_unit"


@click.command()
@options.spec_paths
@options.selection_options
@options.where_options
@click.option(
    "--json", "file", type=click.Path(dir_okay=False, readable=False, path_type=Path), help="Write a report in JSON."
)
@click.option("-v", "--verbose", is_flag=True, help="Show what became of each wrong kernel.")
@click.option("-q", "--quiet", is_flag=True, help="Show only blind spots and the totals.")
def command(
    paths: tuple[Path, ...], selection: Selection, where: Where, file: Path | None, verbose: bool, quiet: bool
) -> None:
    """Test the specs: which plainly wrong kernels would they pass?

    The wrong kernels are made out of the golden. No kernel is loaded, and the default device is cpu.
    """
    if selection.ids or selection.shard:
        raise click.UsageError("--case and --shard do not apply: a spec is audited with all its cases together")
    where = dataclasses.replace(where, device=where.device or "cpu")
    with flow.start(where, {"json": file} if file else {}, job=JOB, options={"selection": selection}) as pool:
        from opspec.audit import report, tasks
        from opspec.plan import matrix
        from opspec.report import files, terminal, text
        from opspec.spec.load import load

        specs = load(paths)
        matrix.count(specs, selection, where.device or "cpu")  # raises for any mistake, before anything runs
        units = list(tasks.units(specs, selection))
        order = {(case.id, case.kernel): at for at, case in enumerate(case for unit in units for case in unit.cases)}
        results = []
        with flow.on_signal(pool.interrupt), terminal.Progress(len(order), quiet) as progress:
            for result in pool.run(units):
                progress.advance(result)
                if selection == Selection() or result.message != tasks.NO_CASE:
                    results.append(result)
        results.sort(key=lambda result: order[result.id, result.kernel])
        found = report.Report([*map(report.entry_of, results)], pool.settings.seed, pool.interrupted)
    lost = None
    try:
        if file and files.is_stdout(file):
            click.echo(found.as_json(), nl=False)
        elif file:
            file.write_text(found.as_json(), encoding="utf-8")
    except OSError as error:
        lost = text.inline(f"--json: cannot write {file}: {error.strerror}")
    console = terminal.Terminal(stderr=bool(file and files.is_stdout(file)))
    for line in found.lines(verbose - quiet):
        console.print(line, soft_wrap=True)
    if lost:
        raise click.ClickException(lost)
    sys.exit(found.exit_code)
