"""`opspec check`."""

from __future__ import annotations

from typing import Any

import click

from opspec.cli.run import all_options, run_specs


@click.command()
@click.argument("op")
@click.argument("reference", metavar="KERNEL")
@all_options
def command(op: str, reference: str, **given: Any) -> None:
    """Run a catalog op's spec on a Python kernel, with no YAML.

    KERNEL is file.py:name or package.module:name. `opspec list --catalog` shows the ops, and how each is called.
    """
    run_specs(op, reference, **given)
