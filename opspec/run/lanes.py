"""The units that wait for a worker, sorted so that each compilation happens in one worker, and many at once."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Hashable, Iterator, Sequence

from opspec.backends.registry import backends
from opspec.plan.case import Case, Cell, Unit
from opspec.run.ledger import Ledger

WINDOW = 20_000  # cases planned ahead: enough to see many compilations, and little memory
BYTES_PER_ELEMENT = 50  # for each input element: copies, the float64 golden, and the comparison's temporaries
SHARED = None  # the lane of all that costs no compilation


def footprint(cell: Cell) -> int:
    return BYTES_PER_ELEMENT * sum(map(math.prod, cell.shapes.values()))


class Lanes:
    def __init__(self, units: Iterator[Unit], ledger: Ledger, accelerated: bool) -> None:
        self.cases = 0
        self._source, self._ledger, self._accelerated = units, ledger, accelerated
        self.exhausted = False
        self._lanes: dict[Hashable, deque[Unit]] = {}  # none is empty
        self._owners: dict[Hashable, object] = {}
        self._compiled: dict[str, frozenset[str]] = {}

    def _compiled_kernels(self, cell: Cell) -> frozenset[str]:
        op = cell.op
        if op.key not in self._compiled:
            # On an accelerator a plain Python kernel is often a wrapper around one that compiles.
            self._compiled[op.key] = frozenset(
                name
                for name, subject in op.subjects.items()
                if self._accelerated or backends()[subject.form.backend].compiles
            )
        return self._compiled[op.key]

    def _add(self, unit: Unit) -> None:
        self.cases += len(unit.cases)
        cell = unit.cell
        compiled = self._compiled_kernels(cell)
        if not compiled:
            self._lane(SHARED).append(unit)
            return
        parts: dict[Hashable, list[Case]] = {}
        for case in unit.cases:
            key = (cell.op.name, case.kernel, cell.dtype, repr(case.config)) if case.kernel in compiled else SHARED
            parts.setdefault(key, []).append(case)
        for lane, cases in parts.items():
            self._lane(lane).append(unit if len(parts) == 1 else unit._replace(cases=tuple(cases)))

    def _lane(self, key: Hashable) -> deque[Unit]:
        if key not in self._lanes:
            self._lanes[key] = deque()
        return self._lanes[key]

    def fill(self, most: int) -> None:
        """Plan up to `most` units more."""
        for _ in range(most):
            if self.exhausted or self.cases >= WINDOW:
                return
            if (planned := next(self._source, None)) is None:
                self.exhausted = True
            elif unit := self._ledger.admit(planned):
                self._add(unit)

    def choose(self, worker: object) -> Hashable:
        """A lane whose kernel this worker has compiled, or else one that nobody has, or else half of another's."""
        for key in self._lanes:
            if self._owners.get(key) is worker:
                return key
        key = self.least_served()
        if key not in self._owners:
            return key
        # The far half: units that lie together have one shape, and so need the same specialisation.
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
        return footprint(self._lanes[key][0].cell)

    def take(self, key: Hashable, worker: object, cases: int, room: float) -> tuple[list[Unit], int]:
        """About `cases` cases that each fit in `room` bytes, and the largest footprint among them."""
        lane, units, largest = self._lanes[key], [], 0
        if key is not SHARED:
            self._owners.setdefault(key, worker)
        while lane and cases > 0 and (size := footprint(lane[0].cell)) <= room:
            waiting = lane.popleft()
            self.cases -= len(waiting.cases)
            if unit := self._ledger.admit(waiting):  # its kernel may have been given up on since
                units.append(unit)
                cases -= len(unit.cases)
                largest = max(largest, size)
        if not lane:
            del self._lanes[key]
        return units, largest

    def put_back(self, key: Hashable, units: Sequence[Unit]) -> None:
        if units:
            self._lane(key).extendleft(reversed(units))
            self.cases += sum(len(unit.cases) for unit in units)

    def spread(self, workers: int) -> None:
        """With fewer units than workers, running side by side beats sharing an oracle."""
        if self.exhausted and SHARED in self._lanes and len(self._lanes[SHARED]) < workers:
            parts = -(-workers // len(self._lanes[SHARED]))
            self._lanes[SHARED] = deque(
                unit._replace(cases=unit.cases[start : start + step])
                for unit in self._lanes[SHARED]
                for step in [-(-len(unit.cases) // parts)]
                for start in range(0, len(unit.cases), step)
            )

    def rest(self) -> Iterator[Unit]:
        for lane in self._lanes.values():
            yield from lane
        yield from self._source
