"""What is checked once a kernel has passed a case's samples."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from opspec.execute import properties
from opspec.execute.case_run import CaseRun
from opspec.execute.checks import fallback, far, narrower_first, races, state, stray_reads, streams, vacuous


class Check(NamedTuple):
    name: str
    applies: Callable[[CaseRun], bool]
    run: Callable[[CaseRun], None]  # raises `Stop` to fail or skip the case


CHECKS = (
    Check("second call", state.is_called_twice, state.call_again),
    Check("races", races.has_conflicts, races.check),
    Check("property", properties.is_promised, properties.check),
    Check("neighbours", lambda run: bool(run.group.neighbours) or run.group.cut_short, state.check_neighbours),
    Check("narrower dtype first", narrower_first.needs_fresh_process, narrower_first.in_fresh_process),
    Check("fallback", fallback.launched_nothing, fallback.skip_if_fallback),
    Check("vacuous pass", lambda run: True, vacuous.skip_if_vacuous),
    Check("far rows", far.is_far, far.call_with_far_rows),
    Check("side stream", streams.chooses_its_stream, streams.call_on_side_stream),
    Check("discarded reads", stray_reads.may_read_unseen, stray_reads.call_beside_fences),
)
