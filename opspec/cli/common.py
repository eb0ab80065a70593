"""The steps that every command which runs cases goes through: start, collect, finish."""

from __future__ import annotations

import contextlib
import gc
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from opspec.cli import Refusal
from opspec.cli.options import Where
from opspec.job import Settings
from opspec.session import session
from opspec.workers.forkserver import RunError

if TYPE_CHECKING:
    from opspec.plan.selection import Selection
    from opspec.report.results import Results
    from opspec.verdict import Result
    from opspec.workers.dask import Cluster
    from opspec.workers.pool import Pool

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def start(where: Where, reports: Mapping[str, Path], **settings: Any) -> Iterator[Pool | Cluster]:
    """A pool with these further `Settings`. Load specs inside, so that loading overlaps its start."""
    gc.set_threshold(100_000)  # cases and results hold no cycles, and there may be millions
    try:
        given = Settings(device=where.device, seed=where.seed or 0, timeout=where.timeout, **settings)
        with session.open_pool(given, where.jobs, where.scheduler) as pool:
            if reports:  # importing their writers would hold up the news of a mistake in a spec
                from opspec.cli.report import check_reports

                check_reports(reports)
            yield pool
    except RunError as error:
        raise Refusal(str(error)) from None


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
) -> Results:
    """Gather what `pool.run` gives, under a progress bar, until it ends or is interrupted."""
    from opspec.report.results import Results
    from opspec.report.terminal import Progress

    results = Results()
    results.environment, results.run = pool.environment, session.run_options(pool, selection)
    with on_signal(pool.interrupt), Progress(total, verbosity < 0) as progress:
        for result in stream:
            results.add(result)
            progress.advance(result)
    results.interrupted = pool.interrupted
    return results


def finish(results: Results, reports: Mapping[str, Path], verbosity: int) -> NoReturn:
    from opspec.cli.report import deliver

    with on_signal(lambda: None):  # all that is left is what an interrupt would ask for
        sys.exit(deliver(results, reports, verbosity))
