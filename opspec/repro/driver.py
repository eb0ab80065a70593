"""`--shrink` and `--dump`: after the run, one case of each cause is replayed, and its result is annotated."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path
from time import monotonic
from typing import Any

from opspec.plan import matrix
from opspec.plan.case import CaseGroup
from opspec.plan.selection import Selection
from opspec.report.results import FailureGroup, Results
from opspec.repro.dump.directory import DumpDirectory
from opspec.repro.replayer import SHOW, Replayer
from opspec.repro.shrink import shrink
from opspec.spec.spec import Spec
from opspec.workers.executor import Executor

MAX_CAUSES = 5  # of one kernel
SHRINK_SECONDS = 300  # for all causes together


def follow_up(
    executor: Executor,
    specs: Sequence[Spec],
    results: Results,
    shrinks: bool,
    dump: Path | None,
    on_replay: Callable[[str], object],
    drawn: Mapping[str, tuple[Spec, CaseGroup]],
) -> None:
    """Each kernel's worst cause comes first, in case a limit is reached. `on_replay` gets each case's id.

    `drawn` holds the fuzzer's failures by id, since a long list in an id is only a digest, and cannot be read back.
    """
    by_kernel = [[each for each in results.groups(row) if each.result.status == "fail"] for row in results.rows]
    directory, deadline = DumpDirectory(dump) if dump else None, monotonic() + SHRINK_SECONDS
    for rank, ranked in enumerate(zip_longest(*by_kernel)):
        for failures in filter(None, ranked):
            if executor.interrupted:
                return
            unshrunk = "" if monotonic() < deadline else f"the run's {SHRINK_SECONDS} s for shrinking were spent"
            unsaved = directory.full() if directory else ""
            if rank >= MAX_CAUSES:
                unshrunk = unsaved = f"only a kernel's {MAX_CAUSES} worst causes are"
            if failures.result.code in ("sanitizer", "launch_check"):
                unshrunk = unsaved = "an ordinary call does not show this fault; the command below does"
            extra = {"not_shrunk": shrinks and unshrunk, "not_dumped": directory and unsaved}
            shrinks_it, saves_in = shrinks and not unshrunk, None if unsaved else directory
            if shrinks_it or saves_in:
                on_replay(failures.result.id)
                spec, group = drawn.get(failures.result.id) or _planned(executor, specs, failures.result.id)
                extra |= _replayed(executor, spec, group, results, failures, shrinks_it, saves_in)
            # After an interrupt, a reason such as "it did not fail again" would be false.
            kept = ("dump", "caveat") if executor.interrupted else extra
            results.annotate(failures.result.id, {key: extra[key] for key in kept if extra.get(key)})


def _planned(executor: Executor, specs: Sequence[Spec], case_id: str) -> tuple[Spec, CaseGroup]:
    groups = partial(matrix.groups, selection=Selection(ids=(case_id,)), device=executor.environment["device"])
    return next((spec, group) for spec in specs for group in groups([spec]))


def _replayed(
    executor: Executor,
    spec: Spec,
    group: CaseGroup,
    results: Results,
    failures: FailureGroup,
    shrinks: bool,
    directory: DumpDirectory | None,
) -> dict[str, Any]:
    failure = failures.result
    passes = (result.seconds for result in results.of(failures.row) if result.status == "pass")
    replayer = Replayer(executor, group, failure, max(passes, default=None) if failure.kind == "timeout" else None)
    example, again = replayer.locate()
    extra: dict[str, Any] = directory.put(replayer, example, again, results.rerun(failure)) if directory else {}
    if shrinks and not again:
        extra["not_shrunk"] = "it did not fail in the same way when it was run again"
    elif shrinks and again:
        small, result, finished = shrink(replayer, spec, example, again)
        if small is example or not (shown := replayer.run(SHOW, small).extra):
            extra["not_shrunk"] = "nothing simpler " + ("fails in the same way" if finished else "was found in time")
        else:
            saved = directory.put(replayer, small, result, results.rerun(failure), "-shrunk") if directory else {}
            extra["shrunk"] = {**shown, "message": result.message, "finished": finished, **saved}
    return extra
