"""Options that several commands share. Each decorator folds its options into one or two values."""

from __future__ import annotations

import functools
import re
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from opspec import durations
from opspec.cli import Refusal
from opspec.plan.selection import Selection
from opspec.report import FORMATS

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
Reports = Mapping[str, Path]  # by format

FOLDER = click.Path(file_okay=False, path_type=Path)


@dataclass(frozen=True)
class RunOptions:
    """Where and how cases run. None stands for an option that was not given."""

    device: str | None = None
    jobs: int | None = None
    seed: int | None = None
    timeout: float | None = None
    scheduler: str | None = None


def decorated(command: Command, *options: Decorator) -> Command:
    """As if the options stood above the command, in this order."""
    for option in reversed(options):
        command = option(command)
    return command


def _folded(command: Command, fold: Callable[[dict[str, Any]], None], *options: Decorator) -> Command:
    @functools.wraps(command)
    def wrapper(**values: Any) -> Any:
        fold(values)
        return command(**values)

    return decorated(wrapper, *options)


def _names(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for value in values for name in value.split(","))


def _shard(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", value.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"{value!r} is not I/N with I from 1 to N, such as 1/4")
    return int(match[1]), int(match[2])


def duration(ctx: click.Context, param: click.Parameter, value: str | None) -> float | None:
    """In seconds."""
    if value is None:
        return None
    if (seconds := durations.seconds(value)) is None:
        raise click.BadParameter(f"{value!r} is not {durations.EXPECTED}")
    return seconds


def writable_folder(option: str, path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise Refusal(f"{option}: cannot write to {path}: {error.strerror}") from None
    return path


def selection_options(command: Command) -> Command:
    """Passes `selection: Selection`."""

    def fold(values: dict[str, Any]) -> None:
        names = ("text", "ids", "dtypes", "variants", "tags", "shard", "deep", "properties")
        values["selection"] = Selection(**{name: values.pop(name) for name in names})

    many = functools.partial(click.option, multiple=True)
    return _folded(
        command,
        fold,
        many("-k", "text", metavar="TEXT", help="Only cases whose id contains TEXT."),
        many("--case", "ids", metavar="ID", help="Only this case."),
        many("--dtype", "dtypes", metavar="NAME", callback=_names, help="Only this dtype, or floats or ints."),
        many("--variant", "variants", metavar="NAME", callback=_names, help="Only this variant or group."),
        many("--tag", "tags", metavar="NAME", callback=_names, help="Only specs with this tag."),
        click.option("--shard", metavar="I/N", callback=_shard, help="Only part I of N, counted from 1."),
        many("--property", "properties", metavar="NAME", callback=_names, help="Check this property too."),
        click.option("--deep", is_flag=True, help="Add the variants and checks that are too dear for every run."),
    )


def report_options(command: Command) -> Command:
    """Passes `reports: Reports` and `verbosity`: -1, 0 or 1."""

    def fold(values: dict[str, Any]) -> None:
        values["reports"] = {name: path for name in FORMATS if (path := values.pop(name)) is not None}
        values["verbosity"] = values.pop("verbose") - values.pop("quiet")

    file = click.Path(dir_okay=False, readable=False, path_type=Path)
    return _folded(
        command,
        fold,
        *(click.option(f"--{name}", type=file, help=f"Write a report in {FORMATS[name].title}.") for name in FORMATS),
        click.option("-v", "--verbose", is_flag=True, help="Show a row for each case."),
        click.option("-q", "--quiet", is_flag=True, help="Show only failures and the totals."),
    )


def run_options(command: Command) -> Command:
    """Passes `run: RunOptions`."""

    def fold(values: dict[str, Any]) -> None:
        values["run"] = RunOptions(*(values.pop(name) for name in ("device", "jobs", "seed", "timeout", "scheduler")))

    return _folded(
        command,
        fold,
        click.option("--device", metavar="NAME", help="A torch device. Default: the accelerator, or else cpu."),
        click.option("-j", "--jobs", metavar="N", type=click.IntRange(1), help="Workers. Default: one a core."),
        click.option("--seed", metavar="N", type=int, help="Changes the inputs of all cases. Default: 0."),
        click.option("--timeout", metavar="S", callback=duration, help="Seconds for one call, or such as 5m."),
        click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster that has this scheduler."),
    )


spec_paths = click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
kernel_option = click.option("--kernel", metavar="REFERENCE", help="Test this kernel, not the spec's.")
dump_option = click.option(
    "--dump", metavar="DIR", type=FOLDER, help="Save failing inputs, and a script that reruns them."
)
