"""The groups that wait for a worker, sorted so that each compilation happens in one worker, and many at once."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Hashable, Iterator, Sequence

from opspec.backends.registry import backends
from opspec.plan.case import Case, CaseGroup, Workload
from opspec.workers.outcomes import Ledger

WINDOW = 20_000  # cases planned ahead: enough to see many compilations, and little memory
BYTES_PER_ELEMENT = 50  # for each input element: copies, the float64 golden, and the comparison's temporaries
SHARED = None  # the lane of all that costs no compilation


def footprint(workload: Workload) -> int:
    return BYTES_PER_ELEMENT * sum(map(math.prod, workload.shapes.values()))


class WorkQueue:
    def __init__(self, groups: Iterator[CaseGroup], ledger: Ledger, accelerated: bool) -> None:
        self.cases = 0
        self._source, self._ledger, self._accelerated = groups, ledger, accelerated
        self.exhausted = False
        self._lanes: dict[Hashable, deque[CaseGroup]] = {}  # none is empty
        self._owners: dict[Hashable, object] = {}
        self._compiled: dict[str, frozenset[str]] = {}

    def _compiled_kernels(self, workload: Workload) -> frozenset[str]:
        op = workload.op
        if op.key not in self._compiled:
            # On an accelerator a plain Python kernel is often a wrapper around one that compiles.
            self._compiled[op.key] = frozenset(
                name
                for name, kernel_spec in op.kernels.items()
                if self._accelerated or backends()[kernel_spec.form.backend].compiles
            )
        return self._compiled[op.key]

    def _add(self, group: CaseGroup) -> None:
        self.cases += len(group.cases)
        workload = group.workload
        compiled = self._compiled_kernels(workload)
        if not compiled:
            self._lane(SHARED).append(group)
            return
        parts: dict[Hashable, list[Case]] = {}
        for case in group.cases:
            key = (
                (workload.op.name, case.kernel, workload.dtype, repr(case.config))
                if case.kernel in compiled
                else SHARED
            )
            parts.setdefault(key, []).append(case)
        for lane, cases in parts.items():
            self._lane(lane).append(group if len(parts) == 1 else group._replace(cases=tuple(cases)))

    def _lane(self, key: Hashable) -> deque[CaseGroup]:
        if key not in self._lanes:
            self._lanes[key] = deque()
        return self._lanes[key]

    def fill(self, most: int) -> None:
        """Plan up to `most` groups more."""
        for _ in range(most):
            if self.exhausted or self.cases >= WINDOW:
                return
            if (planned := next(self._source, None)) is None:
                self.exhausted = True
            elif group := self._ledger.admit(planned):
                self._add(group)

    def choose(self, worker: object) -> Hashable:
        """A lane whose kernel this worker has compiled, or else one that nobody has, or else half of another's."""
        for key in self._lanes:
            if self._owners.get(key) is worker:
                return key
        key = self.least_served()
        if key not in self._owners:
            return key
        # The far half: groups that lie together have one shape, and so need the same specialisation.
        lane, half = self._lanes[key], object()
        if len(lane) == 1:
            return key
        self._lane(half).extendleft([lane.pop() for _ in range(len(lane) // 2)])
        return half

    def least_served(self) -> Hashable:
        for key in self._lanes:
            if key is not SHARED and key not in self._owners:
                return key
        return SHARED if SHARED in self._lanes else max(self._lanes, key=lambda key: len(self._lanes[key]))

    def next_footprint(self, key: Hashable) -> int:
        return footprint(self._lanes[key][0].workload)

    def take(self, key: Hashable, worker: object, cases: int, room: float) -> tuple[list[CaseGroup], int]:
        """About `cases` cases that each fit in `room` bytes, and the largest footprint among them."""
        lane, groups, largest = self._lanes[key], [], 0
        if key is not SHARED:
            self._owners.setdefault(key, worker)
        while lane and cases > 0 and (size := footprint(lane[0].workload)) <= room:
            waiting = lane.popleft()
            self.cases -= len(waiting.cases)
            if group := self._ledger.admit(waiting):  # its kernel may have been given up on since
                groups.append(group)
                cases -= len(group.cases)
                largest = max(largest, size)
        if not lane:
            del self._lanes[key]
        return groups, largest

    def put_back(self, key: Hashable, groups: Sequence[CaseGroup]) -> None:
        if groups:
            self._lane(key).extendleft(reversed(groups))
            self.cases += sum(len(group.cases) for group in groups)

    def spread(self, workers: int) -> None:
        """With fewer groups than workers, running side by side beats sharing an oracle."""
        if self.exhausted and SHARED in self._lanes and len(self._lanes[SHARED]) < workers:
            parts = -(-workers // len(self._lanes[SHARED]))
            self._lanes[SHARED] = deque(
                group._replace(cases=group.cases[start : start + step])
                for group in self._lanes[SHARED]
                for step in [-(-len(group.cases) // parts)]
                for start in range(0, len(group.cases), step)
            )

    def rest(self) -> Iterator[CaseGroup]:
        for lane in self._lanes.values():
            yield from lane
        yield from self._source
