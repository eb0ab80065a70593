"""`--shrink` and `--dump`: after the run, each cause's case is replayed, and what comes of it joins its result."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

import click

from opspec.plan import matrix
from opspec.plan.selection import Selection
from opspec.report import text
from opspec.report.store import Group, Results
from opspec.run.dump.shelf import Shelf
from opspec.run.replay.scene import Order
from opspec.run.replay.stage import Stage
from opspec.run.shrink import shrink
from opspec.spec.definition import Spec

if TYPE_CHECKING:
    from opspec.run.cluster import Cluster
    from opspec.run.pool import Pool

MAX_CAUSES = 5  # of one kernel
SHRINK_SECONDS = 300  # for all causes together


def follow_up(pool: Pool | Cluster, specs: Sequence[Spec], results: Results, shrinks: bool, dump: Path | None) -> None:
    """Each kernel's biggest cause comes first, in case a limit is reached."""
    by_kernel = [[group for group in results.groups(row) if group.result.status == "fail"] for row in results.rows]
    shelf, deadline = Shelf(dump) if dump else None, monotonic() + SHRINK_SECONDS
    for rank, groups in enumerate(zip_longest(*by_kernel)):
        for group in filter(None, groups):
            if pool.interrupted:
                return
            unshrunk = "" if monotonic() < deadline else f"the run's {SHRINK_SECONDS} s for shrinking were spent"
            unsaved = shelf.full() if shelf else ""
            if rank >= MAX_CAUSES:
                unshrunk = unsaved = f"only a kernel's {MAX_CAUSES} biggest causes are"
            extra = {"not_shrunk": shrinks and unshrunk, "not_dumped": shelf and unsaved}
            shrinks_it, saves_on = shrinks and not unshrunk, None if unsaved else shelf
            if shrinks_it or saves_on:
                if sys.stderr.isatty():
                    click.echo(f"Replaying {text.inline(group.result.id)}", err=True)
                extra |= _replayed(pool, specs, results, group, shrinks_it, saves_on)
            kept = ("dump", "caveat") if pool.interrupted else extra  # the reasons would blame the kernel
            results.annotate(group.result.id, {key: extra[key] for key in kept if extra.get(key)})


def _replayed(
    pool: Pool | Cluster, specs: Sequence[Spec], results: Results, group: Group, shrinks: bool, shelf: Shelf | None
) -> dict[str, Any]:
    failure = group.result
    units = partial(matrix.units, selection=Selection(ids=(failure.id,)), device=pool.environment["device"])
    spec, unit = next((spec, unit) for spec in specs for unit in units([spec]))
    passes = (result.seconds for result in results.of(group.row) if result.status == "pass")
    stage = Stage(pool, unit, failure, max(passes, default=None) if failure.kind == "timeout" else None)
    scene, again = stage.locate()
    extra: dict[str, Any] = shelf.put(stage, scene, again, results.rerun(failure)) if shelf else {}
    if shrinks and not again:
        extra["not_shrunk"] = "it did not fail in the same way when it was run again"
    elif shrinks and again:
        small, result, finished = shrink(stage, spec, scene, again)
        if small is scene or not (shown := stage.run(Order("show", small)).extra):
            extra["not_shrunk"] = "nothing simpler " + ("fails in the same way" if finished else "was found in time")
        else:
            saved = shelf.put(stage, small, result, results.rerun(failure), "-shrunk") if shelf else {}
            extra["shrunk"] = {**shown, "message": result.message, "finished": finished, **saved}
    return extra
