"""The groups that wait for a worker, sorted so that each compilation happens in one worker, and many at once."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence

from opspec.backends.registry import backends
from opspec.plan.case import Case, CaseGroup, Workload
from opspec.workers.outcomes import Recorder

WINDOW = 20_000  # cases planned ahead: enough to see many compilations, and little memory
BYTES_PER_ELEMENT = 50  # for each input element: copies, the float64 golden, and the comparison's temporaries
SHARED = None  # the key of the groups that need no compilation


def footprint(workload: Workload) -> int:
    return BYTES_PER_ELEMENT * sum(map(math.prod, workload.shapes.values()))


class WorkQueue:
    """Groups by key. A key stands for one compilation, and the first worker to take from it owns it."""

    def __init__(self, groups: Iterator[CaseGroup], recorder: Recorder, accelerated: bool, in_order: bool) -> None:
        """`in_order` keeps the order of `groups`, whatever they compile."""
        self.cases, self._in_order = 0, in_order
        self._source, self._recorder, self._accelerated = groups, recorder, accelerated
        self.exhausted = False
        self._waiting: dict[Hashable, deque[CaseGroup]] = defaultdict(deque)  # none is empty
        self._owners: dict[Hashable, object] = {}
        self._compiled: dict[str, frozenset[str]] = {}

    def _compiled_kernels(self, workload: Workload) -> frozenset[str]:
        op = workload.op
        if op.key not in self._compiled:
            # On an accelerator a plain Python kernel is often a wrapper around one that compiles.
            compiles = {name for name, kernel in op.kernels.items() if backends()[kernel.form.backend].compiles}
            self._compiled[op.key] = frozenset(op.kernels if self._accelerated else compiles)
        return self._compiled[op.key]

    def _add(self, group: CaseGroup) -> None:
        self.cases += len(group.cases)
        workload, op = group.workload, group.workload.op.name
        compiled = self._compiled_kernels(workload)
        if self._in_order or not compiled:
            self._waiting[SHARED].append(group)
            return
        parts: dict[Hashable, list[Case]] = {}
        for case in group.cases:
            key = (op, case.kernel, workload.dtype, repr(case.config)) if case.kernel in compiled else SHARED
            parts.setdefault(key, []).append(case)
        for part, cases in parts.items():
            self._waiting[part].append(group if len(parts) == 1 else group._replace(cases=tuple(cases)))

    def fill(self, most: int) -> None:
        """Plan up to `most` groups more."""
        for _ in range(most):
            if self.exhausted or self.cases >= WINDOW:
                return
            if (planned := next(self._source, None)) is None:
                self.exhausted = True
            elif group := self._recorder.admit(planned):
                self._add(group)

    def choose(self, worker: object) -> Hashable:
        """A key that this worker owns, or else one without an owner, or else a new one for half of another's groups."""
        for key in self._waiting:
            if self._owners.get(key) is worker:
                return key
        key = self.least_served()
        if key not in self._owners:
            return key
        # Take the last half: groups that lie together have one shape, and so need the same specialisation.
        waiting, half = self._waiting[key], object()
        if len(waiting) == 1:
            return key
        self._waiting[half].extendleft([waiting.pop() for _ in range(len(waiting) // 2)])
        return half

    def least_served(self) -> Hashable:
        for key in self._waiting:
            if key is not SHARED and key not in self._owners:
                return key
        return SHARED if SHARED in self._waiting else max(self._waiting, key=lambda key: len(self._waiting[key]))

    def next_footprint(self, key: Hashable) -> int:
        return footprint(self._waiting[key][0].workload)

    def take(self, key: Hashable, worker: object, cases: int, room: float) -> tuple[list[CaseGroup], int]:
        """About `cases` cases that each fit in `room` bytes, and the largest footprint among them."""
        waiting, largest = self._waiting[key], 0
        groups: list[CaseGroup] = []
        if key is not SHARED:
            self._owners.setdefault(key, worker)
        while waiting and cases > 0 and (size := footprint(waiting[0].workload)) <= room:
            # It must hold its kernel's first call, so it may not be handed back to a worker that has run later groups.
            if groups and waiting[0].neighbours:
                break
            first = waiting.popleft()
            self.cases -= len(first.cases)
            if group := self._recorder.admit(first):  # its kernel may have been given up on since
                groups.append(group)
                cases -= len(group.cases)
                largest = max(largest, size)
        if not waiting:
            del self._waiting[key]
        return groups, largest

    def put_back(self, key: Hashable, groups: Sequence[CaseGroup]) -> None:
        if groups:
            self._waiting[key].extendleft(reversed(groups))
            self.cases += sum(len(group.cases) for group in groups)

    def spread(self, workers: int) -> None:
        """With fewer groups than workers, running side by side beats sharing an oracle."""
        if self.exhausted and SHARED in self._waiting and len(self._waiting[SHARED]) < workers:
            parts = -(-workers // len(self._waiting[SHARED]))
            self._waiting[SHARED] = deque(
                group._replace(cases=group.cases[start : start + step])
                for group in self._waiting[SHARED]
                for step in [-(-len(group.cases) // parts)]
                for start in range(0, len(group.cases), step)
            )

    def rest(self) -> Iterator[CaseGroup]:
        for waiting in self._waiting.values():
            yield from waiting
        yield from self._source
