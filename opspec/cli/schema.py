"""`opspec schema`"""

from __future__ import annotations

import json

import click

from opspec.spec.schema.document import json_schema


@click.command()
def command() -> None:
    """Print the JSON Schema of a spec, for editors."""
    click.echo(json.dumps(json_schema(), indent=2))
