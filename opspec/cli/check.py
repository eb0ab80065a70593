"""`opspec check`."""

from __future__ import annotations

import shutil
import textwrap
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from opspec.backends import within
from opspec.cli import Refusal
from opspec.cli.options import FOLDER, Reports, writable_folder
from opspec.cli.run import all_options, run_specs
from opspec.report import text

if TYPE_CHECKING:  # slow to import, so they wait until the workers have been started
    from opspec.session.session import Session
    from opspec.spec.load import Spec


@click.command()
@click.argument("op", required=False)
@click.argument("reference", metavar="[KERNEL]", required=False)
@click.option("--args", metavar="LIST", help="How to call KERNEL, in the op's names: 'x, weight, epsilon=eps'.")
@click.option("--where", metavar="EXPR", help="Only the cases for which this holds: 'dim == -1 and x.ndim == 2'.")
@click.option("--library", metavar="MODULE", help="Test each function of this module or file that is a catalog op.")
@click.option("--within", "context", metavar="EXPR", help="Test each torch op that this context replaces.")
@click.option("-o", "--output", metavar="DIR", type=FOLDER, help="Keep those specs here.")
@all_options
def command(
    op: str | None,
    reference: str | None,
    args: str | None,
    where: str | None,
    library: str | None,
    context: str | None,
    output: Path | None,
    **given: Any,
) -> None:
    """Run the catalog's specs on a Python kernel, or on a whole library, with no YAML.

    \b
    opspec check softmax my.py:softmax
    opspec check --library my_kernels
    opspec check --within "flag_gems.use_gems()"

    KERNEL is file.py:name or package.module:name. `opspec list --catalog` shows the ops, and how each is called.
    """
    if library is None and context is None:
        if not (op and reference):
            raise click.UsageError("give OP and KERNEL, or --library MODULE, or --within EXPR")
        if output:
            raise click.UsageError("--output goes with --library or --within; `opspec new` writes the spec of one op")
        run_specs(partial(_one_kernel, op, reference, args, where), None, **given)
    elif reference or args is not None or where is not None:
        raise click.UsageError("KERNEL, --args and --where are for one kernel; edit the specs that --output writes")
    elif context is not None and (problem := within.problem(context)):
        raise click.UsageError(f"--within: {problem}")
    else:
        library = library if library is None else _module(library)
        output = output and writable_folder("--output", output)
        run_specs(
            partial(_whole_library, op, library, context, output, given["verbosity"], given["reports"]), None, **given
        )


def _module(library: str) -> str:
    """A package may be given as its folder."""
    if "/" in library and Path(library, "__init__.py").is_file():
        library = library.rstrip("/")
        return library if library.isidentifier() else f"{library}/__init__.py"
    if not (library.endswith(".py") or all(part.isidentifier() for part in library.split("."))):
        raise click.UsageError(f"--library: expected package.module or file.py, not {library!r}")
    return library


def _one_kernel(op: str, reference: str, args: str | None, where: str | None, session: Session) -> list[Spec]:
    from opspec.backends.signatures import where_for
    from opspec.expr.names import names_in
    from opspec.spec.load import load_catalog_op

    specs = load_catalog_op(op, kernel=reference, args=args, where=where)
    for spec in specs[:1] if args is not None else ():
        rows = [row for axis in (spec.attrs, spec.shapes) for factor in axis.factors for row in factor]
        unused = sorted((spec.attrs.names | spec.row_attrs) - names_in(args or "") - names_in(where or ""))
        if varying := [name for name in unused if len({repr(row[name]) for row in rows if name in row}) > 1]:
            told = f"The op's cases differ in {text.listed(varying)}, which --args does not pass."
            click.echo(f"{told} Add: {text.command(['--where', where_for(varying)])}", err=True)
    return specs


def _whole_library(
    op: str | None,
    library: str | None,
    context: str | None,
    output: Path | None,
    verbosity: int,
    reports: Reports,
    session: Session,
) -> list[Spec]:
    from opspec.cli.delivery import takes_stdout
    from opspec.library.survey import Survey
    from opspec.spec.write import create

    survey = Survey(session, library, context, op)
    survey.run()
    say = partial(click.echo, err=takes_stdout(reports))
    listed = verbosity >= 0 or not (survey.functions or survey.replaced)
    if library:
        ops = text.counted(len({op for op, _ in survey.functions.values()}), "catalog op")
        total = text.counted(len(survey.functions) + len(survey.unmatched), "function")
        say(f"{text.inline(library)}: matched {len(survey.functions)} of {total}, to {ops}.")
        say(_reasons("Not matched", survey.unmatched if listed and not op else {}), nl=False)
    if context:
        say(f"{text.inline(context)} replaces {text.counted(len(survey.replaced), 'catalog op')}.")
        say(_reasons("Skipped", survey.left_out if listed else {}), nl=False)
    if not (survey.functions or survey.replaced):
        raise Refusal("there is nothing to test. `opspec list --catalog` shows the ops, and how each is called")
    if output:
        kept = []
        for path, spec, _ in (texts := survey.texts(output)):
            try:
                create(path, spec)
            except FileExistsError:
                kept.append(path.name)
        said = f" Not overwritten: {text.listed(kept)}." if kept else ""
        say(f"Wrote {text.counted(len(texts) - len(kept), 'spec')} to {text.inline(str(output))}.{said}")
    say()
    return survey.specs()


def _reasons(title: str, reasons: Mapping[str, str]) -> str:
    names = defaultdict(list)
    for name, reason in sorted(reasons.items()):
        names[reason].append(name)
    fill = textwrap.TextWrapper(shutil.get_terminal_size().columns, "  ", "    ").fill
    ordered = sorted(names.items(), key=lambda item: len(item[1]))
    lines = [fill(text.inline(f"{', '.join(those)}: {reason}")) for reason, those in ordered]
    return "\n".join([f"{title}:", *lines, ""]) if lines else ""
