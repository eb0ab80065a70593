"""The steps that every command which runs cases goes through: start, collect, finish."""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from opspec.cli import Refusal
from opspec.cli.options import Where
from opspec.run import launch
from opspec.run.job import Settings
from opspec.run.server import Unusable

if TYPE_CHECKING:
    from opspec.plan.selection import Selection
    from opspec.report.store import Results
    from opspec.run.cluster import Cluster
    from opspec.run.pool import Pool
    from opspec.verdict import Result

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def start(where: Where, reports: Mapping[str, Path], **settings: Any) -> Iterator[Pool | Cluster]:
    """A pool with these further `Settings`. Load specs inside, so that loading overlaps its start."""
    gc.set_threshold(100_000)  # cases and results hold no cycles, and there may be millions
    try:
        given = Settings(device=where.device, seed=where.seed or 0, timeout=where.timeout, **settings)
        with launch.open_pool(given, where.jobs, where.scheduler) as pool:
            _check_reports(reports)
            yield pool
    except Unusable as error:
        raise Refusal(str(error)) from None
    except OSError as error:  # a full disk, or no file descriptors left
        raise click.ClickException(str(error)) from None


def _check_reports(reports: Mapping[str, Path]) -> None:
    from opspec.report.files import check_writable

    taken: dict[Path, str] = {}
    for name, path in reports.items():
        if (other := taken.setdefault(path.resolve(), name)) != name:
            raise Refusal(f"--{other} and --{name} are the same file, {path}")
        try:
            check_writable(path)
        except OSError as error:
            raise Refusal(f"--{name}: cannot write {path}: {error.strerror or error}") from None


@contextlib.contextmanager
def on_signal(action: Callable[[], None]) -> Iterator[None]:
    """The first signal calls `action`, and so loses nothing. A second one raises KeyboardInterrupt."""

    def first(*_: object) -> None:
        action()
        for number in before:
            signal.signal(number, signal.default_int_handler)

    # A signal that is ignored stays so, as under nohup.
    before = {
        number: signal.signal(number, first) for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def collect(
    pool: Pool | Cluster,
    stream: Iterable[Result],
    total: int,
    selection: Selection,
    verbosity: int,
    kernel: str | None = None,
) -> Results:
    """Gather what `pool.run` gives, under a progress bar, until it ends or is interrupted."""
    from opspec.report.store import Results
    from opspec.report.terminal import Progress

    results = Results()
    results.environment, results.run = pool.environment, launch.run_options(pool, selection, kernel)
    with on_signal(pool.interrupt), Progress(total, verbosity < 0) as progress:
        for result in stream:
            results.add(result)
            progress.advance(result)
    results.interrupted = pool.interrupted
    return results


def write_reports(results: Results, reports: Mapping[str, Path]) -> bool:
    """Whether all were written."""
    from opspec.report.files import write

    written = True
    for name, path in reports.items():
        try:
            write(results, name, path)
        except OSError as error:
            click.echo(f"Error: --{name}: cannot write {path}: {error.strerror or error}", err=True)
            written = False
    return written


@contextlib.contextmanager
def readers_may_leave() -> Iterator[None]:
    """As `| head` does. That changes neither the reports nor the exit status."""
    try:
        yield
        sys.stdout.flush()
    except (BrokenPipeError, SystemExit):  # rich turns the one into the other
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def finish(results: Results, reports: Mapping[str, Path], verbosity: int, advice: str = "") -> NoReturn:
    from opspec.report.terminal import show

    written = write_reports(results, reports)
    with readers_may_leave():
        show(results, verbosity)
        if advice:
            click.echo(f"\n{advice}")
    sys.exit(results.exit_code or int(not written))
