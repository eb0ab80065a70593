"""`opspec list`"""

from __future__ import annotations

import gc
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import SpooledTemporaryFile

import click

from opspec.cli.options import kernel_option, selection_options
from opspec.plan.case import CaseGroup
from opspec.plan.matrix import checked_groups
from opspec.plan.selection import Selection
from opspec.report.text import counted
from opspec.spec.catalog_calls import catalog_calls
from opspec.spec.errors import printable
from opspec.spec.load import Spec, catalog, load


def _table(rows: Sequence[Sequence[str]], numbers: int = -1) -> None:
    """Plain text: importing rich would take longer than most listings. Column `numbers` is set to the right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), 60) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = ((str.rjust if at == numbers else str.ljust)(cell, widths[at]) for at, cell in enumerate(row))
        click.echo("  ".join(cells).rstrip())


def _ids(groups: Iterable[CaseGroup]) -> None:
    # Held back, since a mistake may show only at the last case.
    with SpooledTemporaryFile(2**24, "w+", encoding="ascii") as held:
        for group in groups:
            held.write("".join([f"{case.id}\n" for case in group.cases]))
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout)
    sys.stdout.flush()


def _counts(specs: Sequence[Spec], groups: Iterable[CaseGroup], selection: Selection) -> None:
    counts: Counter[str] = Counter()
    for group in groups:
        counts[group.workload.op.key] += len(group.cases)
    rows = [("op", "kernels", "cases", "file")]
    for spec in specs:
        op = spec.op
        if counts[op.key] or selection == Selection(deep=selection.deep):
            name = op.name if op.suite is None else f"{op.name}/{op.suite}"
            kernels = ", ".join(op.kernels) or "none"
            cases = "manual" if "manual" in spec.tags and not counts[op.key] else str(counts[op.key])
            kernels = kernels if len(kernels) <= 24 else counted(len(op.kernels), "kernel")
            rows.append((name, kernels, cases, op.source[1]))
    if rows[1:]:
        _table(rows, numbers=2)
    total = f"{counted(sum(counts.values()), 'case')} in {counted(len(rows) - 1, 'spec')}"
    click.echo(total.replace(",", ""))  # scripts read this number


def _call(suites: Sequence[Spec]) -> str:
    """How a Python kernel is called: inputs by position, attrs by keyword."""
    op = suites[0].op
    call = catalog_calls(suites)[op.name]
    results = [each.name for each in op.outputs if not each.name.endswith(".grad")]
    returns = f" -> {', '.join(results)}" if results and results != ["out"] else ""
    return f"{op.name}({', '.join([*call.inputs, *(f'{name}=' for name in call.attrs)])}){returns}"


def _catalog(specs: Sequence[Spec], selection: Selection) -> None:
    ops: dict[str, list[Spec]] = {}
    for spec in specs:
        named = not selection.text or any(text in spec.op.name for text in selection.text)
        if named and (not selection.tags or set(selection.tags) & set(spec.tags)):
            ops.setdefault(spec.op.name, []).append(spec)
    if not ops:
        click.echo("No op of the catalog matches.", err=True)
    _table([(_call(ops[name]), ops[name][0].description.partition("\n")[0]) for name in sorted(ops)])


@click.command()
@click.argument("paths", metavar="[PATH...]", nargs=-1, type=click.Path(path_type=Path))
@click.option("--cases", is_flag=True, help="Print one id a line.")
@click.option("--catalog", "of_catalog", is_flag=True, help="List the catalog's ops, and how each is called.")
@click.option("--device", metavar="NAME", default="cpu", show_default=True, help="What `device` is in expressions.")
@kernel_option
@selection_options
def command(
    paths: tuple[Path, ...], cases: bool, of_catalog: bool, device: str, kernel: str | None, selection: Selection
) -> None:
    """Validate specs, and count or list their cases. Runs none of their code.

    PATH is a file or a folder; the default is `specs`.
    """
    if of_catalog and (paths or kernel):
        raise click.UsageError("--catalog takes no PATH and no --kernel")
    gc.disable()  # listing makes many small objects and no cycles
    specs = catalog() if of_catalog else load(paths or [Path("specs")], kernel=kernel)
    if cases:
        _ids(checked_groups(specs, selection, device))
    elif of_catalog:
        _catalog(specs, selection)
    else:
        _counts(specs, checked_groups(specs, selection, device), selection)
