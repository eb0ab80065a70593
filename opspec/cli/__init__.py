"""The `opspec` program. A command is imported only when it is asked for."""

from __future__ import annotations

import importlib
import io
import os
import sys
from typing import Any

import click

from opspec.cli import signals

COMMANDS = ("run", "list", "check", "record", "fuzz", "audit", "bench", "report", "new", "schema")
BAD_USAGE = 2
NOTHING_RAN = 5
INTERRUPTED = 130


class Refusal(click.ClickException):
    """What was asked cannot be done, and nothing was run."""

    exit_code = BAD_USAGE


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"opspec.cli.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        from opspec.spec.errors import SpecError

        try:
            return super().invoke(ctx)
        except SpecError as error:
            click.echo(str(error), err=True)
            ctx.exit(BAD_USAGE)
        except BrokenPipeError:  # click ends quietly
            raise
        except OSError as error:  # a full disk, or no file descriptors left
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or what is still buffered would fail again at exit
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="opspec", message="%(prog)s %(version)s")
def group() -> None:
    """Test tensor kernels from YAML."""


def main() -> None:
    # Some job schedulers close a standard stream. Fill the gap, or a worker's socket would take its number.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with signals.interruptible():
            group(prog_name="opspec")
    except signals.Interrupt:
        click.echo("Interrupted.", err=True)
        sys.exit(INTERRUPTED)
