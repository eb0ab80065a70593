"""Runs groups in worker processes, and gives each case exactly one result whatever becomes of them."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from time import monotonic
from typing import Any

from opspec.job import RunError, Settings
from opspec.plan.case import CaseGroup
from opspec.verdict import Result
from opspec.workers.executor import Executor
from opspec.workers.forkserver import ForkServer
from opspec.workers.handle import WorkerHandle, wait
from opspec.workers.ipc import Hello
from opspec.workers.outcomes import INTERRUPTED, Recorder
from opspec.workers.resources import cores, host_bytes
from opspec.workers.time_limits import TimeLimits
from opspec.workers.work_queue import SHARED, WINDOW, WorkQueue

MAX_BATCH = 512  # cases; their verdicts fit the pipe
MAX_FAILED_STARTS = 3
HOST_WORKER_BYTES, DEVICE_WORKER_BYTES = 256 << 20, 1 << 30  # an idle worker, and small tensors
SMALL = 64 << 20  # a footprint up to this is covered by the figures above


@dataclass(eq=False)
class _Slot:
    """A place for one worker, and for those that replace it."""

    device: str
    handle: WorkerHandle | None = None
    key: Hashable = SHARED  # in the work queue, of its current batch
    batch: int = 1  # cases to give it next
    given: int = 0
    holds: int = 0  # bytes of its largest workload, if that is not small
    failed_starts: int = 0  # workers in a row that ended without a verdict

    @property
    def busy(self) -> bool:
        return self.handle is not None and self.handle.busy


class Pool(Executor):
    """Local workers. They start when there is work for them, and stay from one `run` to the next."""

    def __init__(
        self, settings: Settings, jobs: int | None = None, preload: Iterable[str] = (), server: ForkServer | None = None
    ) -> None:
        self.settings, self.jobs, self.preload = settings, jobs, tuple(preload)
        self.threads: int | None = None  # for each worker; by default they share the cores
        self.first_device = 0  # so that several pools on one machine need not all start at the same one
        self.limit, self.limit_until = 1, 0.0  # at most so many workers until this `monotonic()` time
        self._server = server or ForkServer(settings.job)
        self._owns_server = server is None
        self._slots: list[_Slot] = []
        self._host_bytes = host_bytes()
        self._limits = TimeLimits()

    def close(self) -> None:
        for slot in self._slots:
            self._stop(slot)
        if self._owns_server:
            self._server.close()

    def replace_workers(self, jobs: int) -> None:
        """End all workers. The next `run` starts this many fresh ones."""
        for slot in self._slots:
            self._stop(slot)
        self.jobs, self._slots = jobs, []

    def sibling(self, settings: Settings, jobs: int) -> Pool:
        """Another pool, whose workers fork from the same server."""
        return Pool(settings, jobs, (*self.preload, settings.job.partition(":")[0]), self._server)

    def restart(self, preload: tuple[str, ...]) -> None:
        """Drop what the fork server has imported. It starts again when the next worker is needed."""
        self.close()
        self.preload = preload

    @property
    def environment(self) -> dict[str, Any]:
        device, known = self.settings.device, self._server.environments
        if device not in known:
            with closing(self._spawn(Hello(device, describe=True))) as handle:
                answer = handle.read_description()
                if answer is None:
                    answer = f"a worker {handle.how_it_ended()} as it started:\n{self._server.log()}{handle.printed()}"
            if isinstance(answer, str):
                raise RunError(answer.rstrip())
            known[device] = answer
        return known[device]

    def run(
        self, groups: Iterable[CaseGroup], recorder: Recorder | None = None, settings: Settings | None = None
    ) -> Iterator[Result]:
        recorder, settings = recorder or Recorder(), settings or self.settings
        self._slots, self._limits = self._slots or self._make_slots(), TimeLimits(settings.timeout)
        queue = WorkQueue(iter(groups), recorder, self._accelerated, self.in_order)
        queue.fill(WINDOW)
        queue.spread(len(self._slots))
        try:
            while True:
                if self.interrupted:
                    recorder.halted = INTERRUPTED
                if recorder.halted:
                    break
                self._dispatch(queue, settings, recorder.exit_first or recorder.max_failures is not None)
                yield from recorder.take()
                queue.fill(MAX_BATCH * len(self._slots))
                if busy := [slot.handle for slot in self._slots if slot.handle and slot.busy]:
                    wait(busy)
                    self._collect(queue, recorder)
                elif queue.exhausted and not queue.cases:
                    break
        finally:
            for slot in self._slots:
                if slot.handle and slot.busy:
                    if recorder.halted and (outcome := slot.handle.cut_short(recorder.halted)):
                        recorder.record(*outcome)
                    self._stop(slot, queue)
        yield from recorder.close(queue.rest())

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

    def _make_slots(self) -> list[_Slot]:
        devices = self.environment["devices"]
        fitting = len(devices) * (self._memory // (2 * self._worker_bytes))
        count = self.jobs or max(1, min(cores(), fitting))
        return [_Slot(devices[(self.first_device + index) % len(devices)]) for index in range(count)]

    def _room(self, slot: _Slot) -> float:
        """Bytes for this slot's next batch. There is no limit unless another worker on its device holds much."""
        same_device = [other for other in self._slots if other.device == slot.device and other.handle]
        held = sum(other.holds for other in same_device if other is not slot)
        return max(SMALL, self._memory - len(same_device) * self._worker_bytes - held) if held else math.inf

    def _dispatch(self, queue: WorkQueue, settings: Settings, stop_at_failure: bool) -> None:
        slots = self._slots[: self.limit] if monotonic() < self.limit_until else self._slots
        idle = [slot for slot in slots if not slot.busy]
        workers = min(len(self._slots), len(self._slots) - len(idle) + queue.cases)
        for slot in sorted(idle, key=lambda slot: (slot.handle is None, -slot.holds)):
            while queue.cases and not slot.busy:
                key = queue.choose(slot)
                if queue.next_footprint(key) > self._room(slot):
                    idle_with_memory = [other for other in idle if other is not slot and other.holds and not other.busy]
                    if not idle_with_memory:
                        break
                    self._stop(idle_with_memory[0], queue)
                    continue
                share = min(slot.batch, -(-queue.cases // len(self._slots)))
                groups, largest = queue.take(key, slot, share, self._room(slot))
                if groups:
                    if not slot.handle:
                        slot.handle = self._spawn(Hello(slot.device, self.threads or max(1, cores() // workers)))
                    slot.key, slot.given = key, sum(len(group.cases) for group in groups)
                    slot.holds = max(slot.holds, largest if largest > SMALL else 0)
                    slot.handle.give(groups, settings, self._limits, stop_at_failure)

    def _spawn(self, hello: Hello) -> WorkerHandle:
        return WorkerHandle(self._server.connect(), hello, self.preload)

    def _collect(self, queue: WorkQueue, recorder: Recorder) -> None:
        for slot in self._slots:
            if not (handle := slot.handle) or not handle.busy or recorder.halted:
                continue
            if (due := handle.due()) and recorder.hangs(*due):
                self._stop(slot, queue)  # or it would wait for a fourth timeout
                continue
            for outcome in handle.read():
                recorder.record(*outcome)
                self._limits.learn(*outcome)
            if not handle.busy:
                self._end_batch(slot, handle, queue, recorder)

    def _end_batch(self, slot: _Slot, handle: WorkerHandle, queue: WorkQueue, recorder: Recorder) -> None:
        slot.failed_starts = 0 if handle.delivered else slot.failed_starts + 1
        if slot.failed_starts >= MAX_FAILED_STARTS:  # or a worker that cannot start would be replaced for ever
            recorder.record(*handle.give_up())
        left = handle.take_back()
        queue.put_back(slot.key, left)
        done = slot.given - sum(len(group.cases) for group in left)
        slot.batch = max(1, done) if left else min(MAX_BATCH, max(slot.batch, 2 * done))
        if handle.gone:
            self._stop(slot, queue)
        elif not self._accelerated:  # a device's allocator keeps what it once had
            slot.holds = 0

    def _stop(self, slot: _Slot, queue: WorkQueue | None = None) -> None:
        if slot.handle:
            slot.handle.close()
            if queue:
                queue.put_back(slot.key, slot.handle.take_back())
        slot.handle, slot.holds = None, 0
