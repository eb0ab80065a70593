"""`opspec record`."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from opspec.cli import NOTHING_RAN, Refusal
from opspec.cli.options import FOLDER, writable_folder
from opspec.record.folder import Folder
from opspec.record.log import MAX_ROWS
from opspec.report import text
from opspec.spec.catalog_calls import catalog_calls
from opspec.spec.load import catalog


@click.command(context_settings={"allow_interspersed_args": False, "ignore_unknown_options": True})
@click.option("-o", "--output", metavar="DIR", required=True, type=FOLDER, help="For the specs.")
@click.option("--function", "functions", metavar="MODULE:NAME", multiple=True, help="Record this function too.")
@click.option("--rows", metavar="N", default=12, type=click.IntRange(1, MAX_ROWS), help="For each op. Default: 12.")
@click.option("--values", is_flag=True, help="Store the tensors' values too.")
@click.argument(
    "words", metavar="SCRIPT [ARGS]... | -m MODULE [ARGS]...", nargs=-1, required=True, type=click.UNPROCESSED
)
def command(output: Path, functions: tuple[str, ...], rows: int, values: bool, words: tuple[str, ...]) -> None:
    """Run a Python program, and write a spec for each op that it calls.

    \b
    opspec record --output specs/ train.py --steps 1
    opspec record --output specs/ --function my_kernels:rms_norm -m pytest tests/
    """
    module = words[0] == "-m"
    if module and not (words := words[1:]):
        raise click.UsageError("-m needs a module's name")
    if not module and not Path(words[0]).exists():
        hint = "; leave `python` out" if words[0].startswith("python") else "; for a module, use -m"
        raise click.UsageError(f"no such option: {words[0]}" if words[0][:1] == "-" else f"no file {words[0]}{hint}")
    writable_folder("--output", output)
    specs = catalog()
    with tempfile.TemporaryDirectory(prefix="opspec-record-") as name:
        recording = Path(name)
        options = {"module": module, "functions": functions, "values": values, "catalog": catalog_calls(specs)}
        (recording / "options.json").write_text(json.dumps(options), encoding="utf-8")
        status = _run([sys.executable, "-m", "opspec.record.main", name, *words])
        if (refusal := recording / "refusal").exists():
            raise Refusal(text.inline(refusal.read_text(encoding="utf-8")))
        folder = Folder(output, recording, specs, rows)
        recorded = _report(folder)
    if status:
        click.echo(f"The program failed with status {status}. What it called until then was recorded.", err=True)
    sys.exit(status or (0 if recorded else NOTHING_RAN))


def _run(words: list[str]) -> int:
    """Its exit status, as a shell gives it. A signal ends the program, and not the writing of its specs."""
    # The compiler would trace the recorder, and fuse the ops out of its sight.
    with subprocess.Popen(words, env={**os.environ, "TORCH_COMPILE_DISABLE": "1"}) as program:
        before = {
            each: signal.signal(each, lambda number, _: program.send_signal(number))
            for each in (signal.SIGTERM, signal.SIGHUP)
        }
        before[signal.SIGINT] = signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends it to the program too
        status = program.wait()
    for number, handler in before.items():
        signal.signal(number, handler)
    return status if status >= 0 else 128 - status


def _report(folder: Folder) -> bool:
    """On standard error, since standard output is the program's."""
    written = list(folder.write())
    table = [("op", "calls", "rows", "left out", "file")] * bool(written)
    table += [(each.op, f"{each.calls:,}", str(each.rows), each.omitted(), each.remark) for each in written]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join([op.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), file]) for op, *rest, file in table]
    lines += [f"Not recorded: {', '.join(sorted(ops))}: {why}" for why, ops in sorted(folder.reasons.items())]
    if written:
        run = text.command(["opspec", "run", str(folder.path)])
        lines.append(f"Wrote {text.counted(folder.created, 'spec')}. Put your kernels in them, then: {run}")
    else:
        lines.append("No op was recorded. Only the main thread of the program's own process is watched.")
    click.echo("\n".join(map(text.inline, lines)), err=True)
    return bool(written)
