"""Times on the command line that may have a unit."""

import math

import click


def duration(ctx: click.Context, param: click.Parameter, value: str | None) -> float | None:
    """In seconds."""
    if value is None:
        return None
    unit = {"s": 1, "m": 60, "h": 3600}.get(value[-1:])
    try:
        seconds = float(value[:-1]) * unit if unit else float(value)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise click.BadParameter(f"{value!r} is not a positive time, such as 30, 30s, 5m or 1h")
    return seconds
