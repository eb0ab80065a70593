"""Runs groups in worker processes, and gives each case exactly one result whatever becomes of them."""

from __future__ import annotations

import math
from collections.abc import Generator, Hashable, Iterable
from dataclasses import dataclass
from time import monotonic
from typing import Any

from opspec.job import Settings
from opspec.plan.case import CaseGroup
from opspec.verdict import Result
from opspec.workers.forkserver import RunError, Server
from opspec.workers.handle import TICK, Hello, WorkerHandle, wait
from opspec.workers.outcomes import INTERRUPTED, Ledger
from opspec.workers.resources import cores, host_bytes
from opspec.workers.work_queue import SHARED, WINDOW, WorkQueue

MAX_BATCH = 512  # cases; their verdicts fit the pipe
MAX_STILLBORN = 3
HOST_WORKER_BYTES, DEVICE_WORKER_BYTES = 256 << 20, 1 << 30  # an idle worker, and small tensors
SMALL = 64 << 20  # a footprint that those cover


@dataclass(eq=False)
class _Seat:
    """A place for one worker, and for those that replace it."""

    device: str
    handle: WorkerHandle | None = None
    lane: Hashable = SHARED
    batch: int = 1  # cases to give it next
    given: int = 0
    holds: int = 0  # bytes
    stillborn: int = 0

    @property
    def busy(self) -> bool:
        return self.handle is not None and self.handle.busy


class Pool:
    """A context manager. Its workers start when there is work for them, and stay from one `run` to the next."""

    def __init__(
        self, settings: Settings, jobs: int | None = None, preload: Iterable[str] = (), server: Server | None = None
    ) -> None:
        self.settings, self.jobs, self.preload = settings, jobs, tuple(preload)
        self.interrupted = False  # may be set from a signal handler or another thread
        self.threads: int | None = None  # for each worker; by default they share the cores
        self.first_device = 0  # so that several pools on one machine need not all start at the same one
        self.few, self.few_until = 1, 0.0  # until then, by the monotonic clock, only so many workers are used
        self._server = server or Server(settings.job)
        self._owns_server = server is None
        self._seats: list[_Seat] = []
        self._host_bytes = host_bytes()

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for seat in self._seats:
            self._dismiss(seat)
        if self._owns_server:
            self._server.close()

    def reseat(self, jobs: int) -> None:
        """End all workers. The next `run` starts this many fresh ones."""
        for seat in self._seats:
            self._dismiss(seat)
        self.jobs, self._seats = jobs, []

    def beside(self, settings: Settings, jobs: int) -> Pool:
        """Another pool, whose workers fork from the same server."""
        return Pool(settings, jobs, (*self.preload, settings.job.partition(":")[0]), self._server)

    def restart(self, preload: tuple[str, ...]) -> None:
        """Drop what the fork server has imported. It starts again when the next worker is needed."""
        self.close()
        self.preload = preload

    def interrupt(self) -> None:
        """Make `run` stop its workers, and give what is left as skips. Safe in a signal handler."""
        self.interrupted = True

    @property
    def environment(self) -> dict[str, Any]:
        """The device and versions. Waits for the server's imports; raises `RunError`."""
        device, known = self.settings.device, self._server.environments
        if device not in known:
            with WorkerHandle(self._server.door(), Hello(device, describe=True), self.preload) as handle:
                answer = handle.answer()
                if answer is None:
                    answer = f"a worker {handle.ending()} as it started:\n{self._server.log()}{handle.printed()}"
            if isinstance(answer, str):
                raise RunError(answer.rstrip())
            known[device] = answer
        return known[device]

    def run(
        self,
        groups: Iterable[CaseGroup],
        max_failures: int | None = None,
        *,
        settings: Settings | None = None,
        exit_first: bool = False,
    ) -> Generator[Result, None, None]:
        """One result for each case, in the order in which they finish. The device is always the pool's."""
        return self.run_under(Ledger(max_failures, exit_first), groups, settings or self.settings)

    def run_under(
        self, ledger: Ledger, groups: Iterable[CaseGroup], settings: Settings
    ) -> Generator[Result, None, None]:
        """As `run`, with a ledger that may carry its counts over from an earlier call."""
        self._seats = self._seats or self._make_seats()
        lanes = WorkQueue(iter(groups), ledger, self._accelerated)
        lanes.fill(WINDOW)
        lanes.spread(len(self._seats))
        try:
            while True:
                if self.interrupted:
                    ledger.halted = INTERRUPTED
                if ledger.halted:
                    break
                self._dispatch(lanes, settings, careful=ledger.exit_first or ledger.max_failures is not None)
                yield from ledger.take()
                lanes.fill(MAX_BATCH * len(self._seats))
                if busy := [seat.handle for seat in self._seats if seat.handle and seat.busy]:
                    wait(busy, TICK)
                    self._collect(lanes, ledger)
                elif lanes.exhausted and not lanes.cases:
                    break
        finally:
            for seat in self._seats:
                if seat.busy:
                    self._dismiss(seat, lanes)
        yield from ledger.close(lanes.rest())

    @property
    def _accelerated(self) -> bool:
        return bool(self.environment["device"].partition(":")[0] != "cpu")

    @property
    def _memory(self) -> int:
        free: int = self.environment["memory"]
        return free if self._accelerated else min(free, self._host_bytes)

    @property
    def _worker_bytes(self) -> int:
        return DEVICE_WORKER_BYTES if self._accelerated else HOST_WORKER_BYTES

    def _make_seats(self) -> list[_Seat]:
        devices = self.environment["devices"]
        fitting = len(devices) * (self._memory // (2 * self._worker_bytes))
        count = self.jobs or max(1, min(cores(), fitting))
        return [_Seat(devices[(self.first_device + index) % len(devices)]) for index in range(count)]

    def _room(self, seat: _Seat) -> float:
        """Bytes for this seat's next batch. With no large neighbour it may try anything."""
        beside = [other for other in self._seats if other.device == seat.device and other.handle]
        held = sum(other.holds for other in beside if other is not seat)
        return max(SMALL, self._memory - len(beside) * self._worker_bytes - held) if held else math.inf

    def _dispatch(self, lanes: WorkQueue, settings: Settings, careful: bool) -> None:
        seats = self._seats[: self.few] if monotonic() < self.few_until else self._seats
        idle = [seat for seat in seats if not seat.busy]
        workers = min(len(self._seats), len(self._seats) - len(idle) + lanes.cases)
        for seat in sorted(idle, key=lambda seat: (seat.handle is None, -seat.holds)):
            while lanes.cases and not seat.busy:
                key = lanes.choose(seat)
                if lanes.next_footprint(key) > self._room(seat):
                    hoarders = [other for other in idle if other is not seat and other.holds and not other.busy]
                    if not hoarders:
                        break
                    self._dismiss(hoarders[0], lanes)
                    continue
                share = min(seat.batch, -(-lanes.cases // len(self._seats)))
                groups, largest = lanes.take(key, seat, share, self._room(seat))
                if groups:
                    seat.handle = seat.handle or self._hire(seat.device, workers)
                    seat.lane, seat.given = key, sum(len(group.cases) for group in groups)
                    seat.holds = max(seat.holds, largest if largest > SMALL else 0)
                    seat.handle.give(groups, settings, careful)

    def _hire(self, device: str, workers: int) -> WorkerHandle:
        return WorkerHandle(
            self._server.door(), Hello(device, self.threads or max(1, cores() // workers)), self.preload
        )

    def _collect(self, lanes: WorkQueue, ledger: Ledger) -> None:
        for seat in self._seats:
            if not (handle := seat.handle) or not handle.busy or ledger.halted:
                continue
            if (due := handle.due()) and ledger.hangs(*due):
                self._dismiss(seat, lanes)  # or it would wait for a fourth timeout
                continue
            for outcome in handle.read():
                ledger.record(*outcome)
            if not handle.busy:
                self._end_batch(seat, handle, lanes, ledger)

    def _end_batch(self, seat: _Seat, handle: WorkerHandle, lanes: WorkQueue, ledger: Ledger) -> None:
        seat.stillborn = 0 if handle.delivered else seat.stillborn + 1
        if seat.stillborn >= MAX_STILLBORN:  # or a worker that cannot start would be replaced for ever
            ledger.record(*handle.give_up())
        left = handle.take_back()
        lanes.put_back(seat.lane, left)
        done = seat.given - sum(len(group.cases) for group in left)
        seat.batch = max(1, done) if left else min(MAX_BATCH, max(seat.batch, 2 * done))
        if handle.gone:
            self._dismiss(seat, lanes)
        elif not self._accelerated:  # a device's allocator keeps what it once had
            seat.holds = 0

    def _dismiss(self, seat: _Seat, lanes: WorkQueue | None = None) -> None:
        if seat.handle:
            seat.handle.close()
            if lanes:
                lanes.put_back(seat.lane, seat.handle.take_back())
        seat.handle, seat.holds = None, 0
