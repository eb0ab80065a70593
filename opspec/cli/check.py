"""`opspec check`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from opspec.cli.run import all_options, run_specs

if TYPE_CHECKING:
    from opspec.spec.load import Spec


@click.command()
@click.argument("op")
@click.argument("reference", metavar="KERNEL")
@all_options
def command(op: str, reference: str, **given: Any) -> None:
    """Run a catalog op's spec on a Python kernel, with no YAML.

    KERNEL is file.py:name or package.module:name. `opspec list --catalog` shows the ops, and how each is called.
    """

    def load() -> Sequence[Spec]:
        from opspec.spec.load import load_catalog_op

        return load_catalog_op(op, kernel=reference)

    run_specs(load, **given)
