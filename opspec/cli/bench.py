"""`opspec bench`: check on all workers, as `run` does; then time what passed in one worker, with the others gone."""

from __future__ import annotations

import dataclasses
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from opspec.cli import NOTHING_RAN, Refusal, common, options
from opspec.cli.options import Reports, RunOptions, writable_folder
from opspec.plan.selection import Selection

if TYPE_CHECKING:
    from rich.text import Text

    from opspec.bench.baseline import Baseline, Comparison
    from opspec.bench.session import BenchSession
    from opspec.plan.case import CaseGroup
    from opspec.report.results import Results

THRESHOLD = 10.0
LISTED = 10  # lines in each list of a comparison


def _percent(ctx: click.Context, param: click.Parameter, value: str | None) -> float | None:
    if value is None:
        return None
    try:
        number = float(value.strip().removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise click.BadParameter(f"{value!r} is not a percentage of 0 or more")
    return number


def _read(path: Path) -> Baseline:
    from opspec.bench.baseline import Baseline
    from opspec.report.merge import ReportError
    from opspec.report.text import inline

    try:
        return Baseline.read(path)
    except ReportError as error:
        raise Refusal(inline(f"--baseline: {error}")) from None


@click.command()
@options.spec_paths
@options.kernel_option
@options.selection_options
@options.run_options
@click.option("--baseline", metavar="FILE", type=click.Path(path_type=Path), help="Compare with this earlier --json.")
@click.option(
    "--threshold", metavar="PERCENT", callback=_percent, help="Fail if a case is slower by more. Default: 10."
)
@click.option("--profile", metavar="DIR", type=options.FOLDER, help="Write traces here.")
@options.report_options
def command(
    paths: tuple[Path, ...],
    kernel: str | None,
    selection: Selection,
    run: RunOptions,
    baseline: Path | None,
    threshold: float | None,
    profile: Path | None,
    reports: Reports,
    verbosity: int,
) -> None:
    """Run the specs, then time the kernels that pass.

    All selected cases are checked. Only `base` cases are timed, unless --variant or --case names others.
    """
    if run.scheduler is not None:
        raise click.UsageError("timing needs a device to itself, which a cluster does not promise; use --shard")
    if threshold is not None and baseline is None:
        raise click.UsageError("--threshold needs --baseline")
    with common.start(run, selection, reports, "opspec.bench.jobs:check_group") as session:
        from opspec.bench.session import BenchSession
        from opspec.spec.load import load

        pool = session.pool
        assert pool, "--scheduler was refused above"
        earlier = _read(baseline) if baseline else None
        traces = profile and writable_folder("--profile", profile).absolute()
        total, groups = session.plan(load(paths, kernel=kernel))

        def in_one_worker(job: str, groups: Sequence[CaseGroup], **given: Any) -> Results:
            pool.replace_workers(1)
            settings = dataclasses.replace(pool.settings, job=f"opspec.bench.jobs:{job}", options=given)
            count = sum(len(group.cases) for group in groups)
            return common.collect(session, pool.run(groups, settings=settings), count, verbosity)

        bench = BenchSession(selection)
        checks = common.collect(session, pool.run(bench.watch(groups)), total, verbosity)
        bench.add_checks(checks)
        bench.add_times(in_one_worker("time_group", bench.to_time()))
        if profile and not pool.interrupted:  # last, since a profiler slows all later launches of its process
            bench.add_traces(in_one_worker("profile_group", bench.timed(), folder=str(traces)), profile)
    comparison = None
    if earlier and not pool.interrupted:
        comparison = earlier.compare(bench.timings, checks.environment, THRESHOLD if threshold is None else threshold)
        bench.problems += comparison.problems
    results = bench.merged(checks)
    results.interrupted = pool.interrupted
    sys.exit(_deliver(results, bench, comparison, reports, verbosity))


def _deliver(
    results: Results, bench: BenchSession, comparison: Comparison | None, reports: Reports, verbosity: int
) -> int:
    from opspec.cli.delivery import deliver, takes_stdout
    from opspec.report.terminal import Terminal, print_lines

    code = deliver(results, reports, verbosity)
    console = Terminal(stderr=takes_stdout(reports))
    print_lines(console, _lines(bench, comparison, console.width, verbosity, all_well=not code))
    return code or (0 if bench.timings else NOTHING_RAN)


def _lines(
    bench: BenchSession, comparison: Comparison | None, width: int, verbosity: int, all_well: bool
) -> Iterator[Text | str]:
    from opspec.bench import table
    from opspec.report import text

    yield ""
    if bench.timings:
        yield from table.times(bench.timed(), bench.timings, width)
    else:
        yield "Nothing was timed." + (" Cases other than `base` need --variant or --case." if all_well else "")
    if traces := [timing.trace for timing in bench.timings.values() if timing.trace]:
        yield text.inline(f"Wrote {text.counted(len(traces), 'trace')} to {Path(traces[0]).parent}")
    if comparison:
        yield ""
        yield from table.changes(comparison, None if verbosity > 0 else LISTED, width)


for _option in command.params:
    if isinstance(_option, click.Option) and _option.name == "scheduler":
        _option.hidden = True
