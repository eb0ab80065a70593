"""The steps that every command which runs cases goes through: start, collect, finish."""

from __future__ import annotations

import contextlib
import gc
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from opspec.cli import Refusal
from opspec.cli.options import Reports, RunOptions
from opspec.cli.signals import on_signal
from opspec.job import RunError, Settings
from opspec.plan.case import CaseGroup
from opspec.plan.selection import Selection
from opspec.report import text
from opspec.report.gate import Gate
from opspec.session.session import Session
from opspec.verdict import Result

if TYPE_CHECKING:
    from opspec.report.results import Results
    from opspec.spec.spec import Spec


@contextlib.contextmanager
def start(run: RunOptions, selection: Selection, reports: Reports, job: str = Settings.job) -> Iterator[Session]:
    """Load specs inside this, so that loading overlaps the start of the workers."""
    gc.set_threshold(100_000)  # cases and results hold no cycles, and there may be millions
    try:
        settings = Settings(run.device, run.seed or 0, run.timeout, job=job)
        with contextlib.closing(Session(settings, selection, run.jobs, run.scheduler)) as session:
            if reports:  # otherwise this import would only delay the error for a bad spec
                from opspec.cli.delivery import check_reports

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
    on_signal(session.executor.interrupt)
    with Progress(total, verbosity < 0) as progress:
        results = session.collect(gate.follow(stream, session.settings.seed), progress.advance)
    results.run |= gate.settings()
    return results


def _announce_replay(case_id: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"Replaying {text.inline(case_id)}", err=True)


def replay(
    session: Session,
    specs: Sequence[Spec],
    results: Results,
    shrink: bool,
    dump: Path | None,
    drawn: Mapping[str, tuple[Spec, CaseGroup]] = {},
) -> None:
    """`--shrink` and `--dump`. `drawn` holds the fuzzer's failures, by id."""
    if (shrink or dump) and not results.interrupted:
        from opspec.repro.driver import follow_up

        follow_up(session.executor, specs, results, shrink, dump, _announce_replay, drawn)
        results.interrupted = session.executor.interrupted


def finish(results: Results, reports: Reports, verbosity: int) -> NoReturn:
    from opspec.cli.delivery import deliver

    sys.exit(deliver(results, reports, verbosity))
