"""The steps that every command which runs cases goes through: start, collect, finish."""

from __future__ import annotations

import contextlib
import gc
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NoReturn

from opspec.cli import Refusal
from opspec.cli.options import Reports, RunOptions
from opspec.cli.signals import on_signal as on_signal
from opspec.job import RunError, Settings
from opspec.plan.selection import Selection
from opspec.report.gate import Gate
from opspec.session.session import Session
from opspec.verdict import Result

if TYPE_CHECKING:
    from opspec.report.results import Results


@contextlib.contextmanager
def start(run: RunOptions, selection: Selection, reports: Reports, job: str = Settings.job) -> Iterator[Session]:
    """Load specs inside this, so that loading overlaps the start of the workers."""
    gc.set_threshold(100_000)  # cases and results hold no cycles, and there may be millions
    try:
        settings = Settings(run.device, run.seed or 0, run.timeout, job=job)
        with contextlib.closing(Session(settings, selection, run.jobs, run.scheduler)) as session:
            if reports:  # otherwise this import would only delay the error for a bad spec
                from opspec.cli.report import check_reports

                check_reports(reports)
            yield session
    except RunError as error:
        raise Refusal(str(error)) from None


def collect(
    session: Session, stream: Iterable[Result], total: int, verbosity: int, gate: Gate | None = None
) -> Results:
    """Gather results under a progress bar, until they end or a signal interrupts the run."""
    from opspec.report.terminal import Progress

    gate = gate or Gate()
    with on_signal(session.executor.interrupt), Progress(total, verbosity < 0) as progress:
        results = session.collect(gate.follow(stream, session.settings.seed), progress.advance)
    results.run |= gate.settings()
    return results


def finish(results: Results, reports: Reports, verbosity: int) -> NoReturn:
    from opspec.cli.report import deliver

    with on_signal(lambda: None):  # an interrupt would only ask for the reports, which are being written
        sys.exit(deliver(results, reports, verbosity))
