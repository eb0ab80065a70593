"""A pool made of a Dask cluster. A task runs its groups in a local pool, so no kernel runs in a Dask worker itself."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import threading
import uuid
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from itertools import count
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

from distributed import Client, Future
from distributed.comm import resolve_address

from opspec.job import RunError, Settings
from opspec.plan.case import CaseGroup
from opspec.verdict import Result, Verdict
from opspec.workers.executor import Executor
from opspec.workers.forkserver import ForkServer
from opspec.workers.handle import TICK
from opspec.workers.outcomes import INTERRUPTED, Recorder, verdict_of
from opspec.workers.pool import Pool
from opspec.workers.work_queue import WINDOW, WorkQueue

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 600  # a batch queue may take a while to start one
TASK_SECONDS = 2.0
MAX_TASK = 4096  # cases
IDLE_SECONDS = 120  # after which a Dask worker assumes that the run is over


class _LocalPools:
    """What one run keeps in a Dask worker: a fork server, and a pool of one worker for each task that runs at once."""

    lock = threading.Lock()

    def __init__(self, run: str, job: str) -> None:
        self.run, self.server = run, ForkServer(job)
        self.pools: list[Pool] = []
        self.free: list[Pool] = []
        self.timer = threading.Timer(0, lambda: None)

    @classmethod
    @contextlib.contextmanager
    def pool(cls, run: str, settings: Settings, preload: tuple[str, ...]) -> Iterator[Pool]:
        with cls.lock:
            local = _BY_RUN[run] = _BY_RUN.get(run) or cls(run, settings.job)
            local.timer.cancel()
            if not local.free:
                pool = Pool(settings, 1, preload, local.server)
                pool.threads, pool.first_device = 1, len(local.pools)
                local.pools.append(pool)
                local.free.append(pool)
            pool = local.free.pop()
        try:
            yield pool
        finally:
            with cls.lock:
                local.free.append(pool)
                if len(local.free) == len(local.pools):
                    local.timer = threading.Timer(0 if pool.interrupted else IDLE_SECONDS, _close_if_idle, [run])
                    local.timer.daemon = True
                    local.timer.start()


_BY_RUN: dict[str, _LocalPools] = {}


def _close_if_idle(run: str) -> None:
    with _LocalPools.lock:
        if (local := _BY_RUN.get(run)) and len(local.free) == len(local.pools):
            del _BY_RUN[run]
            local.timer.cancel()
            for pool in local.pools:
                pool.close()
            local.server.close()


def _end_run(run: str) -> None:
    """Close a run's pools, or have the last of its tasks do so."""
    for pool in _BY_RUN[run].pools if run in _BY_RUN else ():
        pool.interrupt()
    _close_if_idle(run)


@dataclasses.dataclass(frozen=True)
class _Task:
    """Its methods are submitted, because Dask would look inside tuples and lists that were passed as arguments."""

    run: str
    settings: Settings
    preload: tuple[str, ...]
    groups: tuple[CaseGroup, ...] = ()
    max_failures: int | None = None
    exit_first: bool = False

    def describe(self) -> dict[str, Any]:
        with _LocalPools.pool(self.run, self.settings, self.preload) as pool:
            return pool.environment

    def verdicts(self) -> tuple[dict[str, Verdict], float]:
        with _LocalPools.pool(self.run, self.settings, self.preload) as pool:
            pool.environment  # noqa: B018  # the wait for torch says nothing of how large a task should be
            start = monotonic()
            results = pool.run(self.groups, Recorder(self.max_failures, self.exit_first), self.settings)
            verdicts = {result.id: verdict_of(result) for result in results}
            return verdicts, monotonic() - start


class Cluster(Executor):
    """The workers of the scheduler at `address`. They must see the same files under the same paths."""

    def __init__(self, address: str, settings: Settings, jobs: int | None = None) -> None:
        self.settings, self.jobs = settings, jobs
        self._run, self._tasks = uuid.uuid4().hex, count()
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs what is reported here
        try:
            resolve_address(address)  # a client that rejects its address hangs as it is collected
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise RunError(f"cannot reach a Dask scheduler at {address!r}: {error}") from None

    def close(self) -> None:
        with contextlib.suppress(Exception):  # workers that cannot be told will notice by themselves
            self._client.run(_end_run, self._run, on_error="ignore", callback_timeout=CONNECT_SECONDS)
        self._client.close()

    def _submit(self, function: Any) -> Future:
        """Tasks start in the order in which they were given, as the checks for kept state and `--budget` need."""
        return self._client.submit(function, key=f"opspec-{uuid.uuid4().hex}", priority=-next(self._tasks))

    @cached_property
    def environment(self) -> dict[str, Any]:
        """That of one worker; the others are taken to have the same kind of device."""
        try:
            self._client.wait_for_workers(1, timeout=NO_WORKER_SECONDS)
            return dict(self._submit(_Task(self._run, self.settings, self.preload).describe).result())
        except RunError:
            raise
        except Exception as error:
            raise RunError(f"the cluster cannot run opspec: {type(error).__name__}: {error}") from None

    def _threads(self) -> int:
        try:
            return sum(self._client.nthreads().values())
        except Exception:  # the scheduler is gone
            return 0

    def run(
        self, groups: Iterable[CaseGroup], recorder: Recorder | None = None, settings: Settings | None = None
    ) -> Iterator[Result]:
        recorder = recorder or Recorder()
        settings = dataclasses.replace(settings or self.settings, device=self.settings.device)
        # A task cannot tell an excused failure from another, and must not stop at one.
        limits = (None, False) if recorder.excuses else (recorder.max_failures, recorder.exit_first)
        task = _Task(self._run, settings, self.preload, (), *limits)
        queue = WorkQueue(iter(groups), recorder, not self.environment["device"].startswith("cpu"), self.in_order)
        running: dict[Future, tuple[Hashable, list[CaseGroup]]] = {}
        finished: SimpleQueue[Future] = SimpleQueue()
        size, threads, counted, had_workers = 1, 0, 0.0, monotonic()
        try:
            while not recorder.halted and (running or queue.cases or not queue.exhausted):
                if monotonic() > counted + 1:  # workers come and go
                    threads, counted = self._threads(), monotonic()
                    had_workers = counted if threads else had_workers
                if self._client.status != "running" or monotonic() > had_workers + NO_WORKER_SECONDS:
                    recorder.abandon("the Dask cluster is gone")
                    break
                queue.fill(WINDOW)
                while queue.cases and len(running) < (self.jobs or 2 * threads):
                    key = queue.least_served()
                    share = min(size, -(-queue.cases // max(1, 2 * threads)))
                    if taken := queue.take(key, self, share, float("inf"))[0]:
                        future = self._submit(dataclasses.replace(task, groups=tuple(taken)).verdicts)
                        running[future] = key, taken
                        future.add_done_callback(finished.put)
                with contextlib.suppress(Empty):
                    future = finished.get(timeout=TICK)
                    size = _record_task(future, running.pop(future)[1], recorder)
                yield from recorder.take()
                if self.interrupted:
                    recorder.halted = INTERRUPTED
        finally:
            for future, (key, taken) in running.items():
                future.release()
                queue.put_back(key, taken)
        yield from recorder.close(queue.rest())


def _record_task(future: Future, groups: list[CaseGroup], recorder: Recorder) -> int:
    """Record a task's cases, and say how many the next should have. Dask has rerun it if its worker died."""
    try:
        verdicts, seconds = future.result()
    except Exception as error:
        message = f"the cluster could not run it: {type(error).__name__}: {error}"
        lost = Verdict("error", "load", message, "the cluster could not run it")
        verdicts, seconds = {case.id: lost for group in groups for case in group.cases}, TASK_SECONDS
    future.release()
    for group in groups:
        for case in group.cases:
            recorder.record(group.workload, case, verdicts[case.id])
    return max(1, min(MAX_TASK, 4 * len(verdicts), int(len(verdicts) * TASK_SECONDS / seconds)))
