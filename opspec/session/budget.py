"""`--budget`: the most telling cases first, and an end on time."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import chain
from time import monotonic

from opspec.plan.case import CaseGroup
from opspec.report.untested import is_judged
from opspec.session.session import Session
from opspec.verdict import Result
from opspec.workers.outcomes import MAY_HANG, Recorder, not_run
from opspec.workers.work_queue import footprint

WHY = "--budget ran out"
SMALL = 1 << 20  # a footprint up to which a larger case costs little more, and shows more


def most_telling_first(groups: Iterable[CaseGroup], failed: Container[str]) -> list[CaseGroup]:
    """Last time's failures, and then rounds in which each spec and dtype gets one workload.

    Each gets all its variants before it repeats one, and each variant starts at another shape.
    """
    streams: defaultdict[object, defaultdict[str, list[CaseGroup]]] = defaultdict(lambda: defaultdict(list))
    first = []
    for group in groups:
        if any(case.id in failed for case in group.cases):
            first.append(group)
        else:
            streams[group.workload.op.key, group.workload.dtype][group.workload.variant].append(group)
    rounds: defaultdict[int, list[CaseGroup]] = defaultdict(list)
    for number, variants in enumerate(streams.values()):
        turns = []
        for position, (variant, waiting) in enumerate(variants.items()):
            # The dtypes of a spec start at different variants, so that few rounds cover them all.
            place = -1.0 if variant == "base" else (position * 0.618 + number * 0.382) % 1
            turns += [(turn, place, group) for turn, group in enumerate(_by_size(waiting, position + number))]
        for index, (*_, group) in enumerate(sorted(turns, key=lambda each: each[:2])):
            rounds[index].append(group)
    # One with neighbours must be its kernel's first call, so it goes even before its spec's failures.
    early, order = {group.workload.op.key for group in first}, chain(first, *rounds.values())
    return sorted(order, key=lambda group: not (group.neighbours and group.workload.op.key in early))


def _by_size(groups: list[CaseGroup], start: int) -> list[CaseGroup]:
    """The larger half of the small ones comes first. One with neighbours must be its kernel's first call."""
    small = sorted((g for g in groups if footprint(g.workload) <= SMALL), key=lambda g: -footprint(g.workload))
    large = sorted((g for g in groups if footprint(g.workload) > SMALL), key=lambda g: footprint(g.workload))
    start %= max(1, len(small) // 2)
    return sorted(small[start:] + small[:start] + large, key=lambda g: not g.neighbours)


class Budget:
    """Its clock starts when it is made."""

    def __init__(self, seconds: float) -> None:
        self._deadline = monotonic() + seconds

    def run(
        self, session: Session, groups: Iterable[CaseGroup], recorder: Recorder, failed: Container[str]
    ) -> Iterator[Result]:
        """As an executor's `run`. The kernels that got no case, or may hang, are added to the session's `no_cases`."""
        from opspec.plan.no_cases import NoCases

        def halt() -> None:
            recorder.halted = recorder.halted or not_run(WHY)

        untested: dict[str, bool] = {}
        waiting: dict[str, None] = {}
        timer = threading.Timer(min(self._deadline - monotonic(), threading.TIMEOUT_MAX), halt)
        timer.daemon = session.executor.in_order = True
        timer.start()
        for result in session.executor.run(most_telling_first(groups, failed), recorder):
            kernel = "/".join(filter(None, (result.op, result.suite, result.kernel)))
            if result.cause == WHY:
                untested.setdefault(kernel, True)
                if result.message.endswith(MAY_HANG):
                    waiting[kernel] = None
            elif is_judged(result):
                untested[kernel] = False
            yield result
        timer.cancel()
        names = [kernel for kernel, left in untested.items() if left]
        session.no_cases += NoCases.of(f"{WHY} before any case of {{}} was judged", names, fails=True)
        session.no_cases += NoCases.of(f"{WHY} during a long call of {{}}, which {MAY_HANG}", [*waiting], fails=False)
