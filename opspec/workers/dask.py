"""A pool made of a Dask cluster. A task runs its groups in a local pool, so no kernel runs in a Dask worker itself."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import queue
import threading
import uuid
from collections.abc import Generator, Hashable, Iterable, Iterator
from functools import cached_property
from time import monotonic
from typing import Any

from distributed import Client, Future
from distributed.comm import resolve_address

from opspec.job import Settings
from opspec.plan.case import CaseGroup
from opspec.verdict import Result, Verdict
from opspec.workers.forkserver import RunError, Server
from opspec.workers.handle import TICK
from opspec.workers.outcomes import INTERRUPTED, Ledger
from opspec.workers.pool import Pool
from opspec.workers.work_queue import WINDOW, WorkQueue

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 600  # a batch queue may take a while to start one
TASK_SECONDS = 2.0
MAX_TASK = 4096  # cases
IDLE_SECONDS = 120  # after which a Dask worker takes it that the run is over, though nobody said so


class _Site:
    """What one run keeps in a Dask worker: a fork server, and a pool of one worker for each task that runs at once."""

    lock = threading.Lock()

    def __init__(self, run: str, job: str) -> None:
        self.run, self.server = run, Server(job)
        self.pools: list[Pool] = []
        self.free: list[Pool] = []
        self.timer = threading.Timer(0, lambda: None)

    @classmethod
    @contextlib.contextmanager
    def pool(cls, run: str, settings: Settings, preload: tuple[str, ...]) -> Iterator[Pool]:
        with cls.lock:
            site = _SITES[run] = _SITES.get(run) or cls(run, settings.job)
            site.timer.cancel()
            if not site.free:
                pool = Pool(settings, 1, preload, site.server)
                pool.threads, pool.first_device = 1, len(site.pools)
                site.pools.append(pool)
                site.free.append(pool)
            pool = site.free.pop()
        try:
            yield pool
        finally:
            with cls.lock:
                site.free.append(pool)
                if len(site.free) == len(site.pools):
                    site.timer = threading.Timer(0 if pool.interrupted else IDLE_SECONDS, _close_if_idle, [run])
                    site.timer.daemon = True
                    site.timer.start()


_SITES: dict[str, _Site] = {}


def _close_if_idle(run: str) -> None:
    with _Site.lock:
        if (site := _SITES.get(run)) and len(site.free) == len(site.pools):
            del _SITES[run]
            site.timer.cancel()
            for pool in site.pools:
                pool.close()
            site.server.close()


def _leave(run: str) -> None:
    """Close a run's site, or have the last of its tasks do so."""
    for pool in _SITES[run].pools if run in _SITES else ():
        pool.interrupt()
    _close_if_idle(run)


@dataclasses.dataclass(frozen=True)
class _Order:
    """Dask looks inside tuples and lists that it is given; a callable object travels as it is."""

    run: str
    settings: Settings
    preload: tuple[str, ...]
    groups: tuple[CaseGroup, ...] = ()
    max_failures: int | None = None
    exit_first: bool = False

    def describe(self) -> dict[str, Any]:
        with _Site.pool(self.run, self.settings, self.preload) as pool:
            return pool.environment

    def verdicts(self) -> tuple[dict[str, Verdict], float]:
        with _Site.pool(self.run, self.settings, self.preload) as pool:
            pool.environment  # noqa: B018  # the wait for torch says nothing of how large a task should be
            start = monotonic()
            results = pool.run(self.groups, self.max_failures, settings=self.settings, exit_first=self.exit_first)
            return {result.id: _verdict(result) for result in results}, monotonic() - start


def _verdict(result: Result) -> Verdict:
    return Verdict._make(result[-len(Verdict._fields) :])


class Cluster:
    """As `Pool`, on the workers of the scheduler at `address`. They must see the same files under the same paths."""

    def __init__(self, address: str, settings: Settings, jobs: int | None = None) -> None:
        self.settings, self.jobs = settings, jobs
        self.preload: tuple[str, ...] = ()
        self.interrupted = False
        self._run = uuid.uuid4().hex
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs what is reported here
        try:
            resolve_address(address)  # a client that rejects its address hangs as it is collected
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise RunError(f"cannot reach a Dask scheduler at {address!r}: {error}") from None

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(Exception):  # workers that cannot be told will notice by themselves
            self._client.run(_leave, self._run, on_error="ignore", callback_timeout=CONNECT_SECONDS)
        self._client.close()

    def interrupt(self) -> None:
        self.interrupted = True

    def _submit(self, task: Any) -> Future:
        return self._client.submit(task, key=f"opspec-{uuid.uuid4().hex}")

    @cached_property
    def environment(self) -> dict[str, Any]:
        """That of one worker; the others are taken to have the same kind of device."""
        try:
            self._client.wait_for_workers(1, timeout=NO_WORKER_SECONDS)
            return dict(self._submit(_Order(self._run, self.settings, self.preload).describe).result())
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
        self,
        groups: Iterable[CaseGroup],
        max_failures: int | None = None,
        *,
        settings: Settings | None = None,
        exit_first: bool = False,
    ) -> Generator[Result, None, None]:
        settings = dataclasses.replace(settings or self.settings, device=self.settings.device)
        order = _Order(self._run, settings, self.preload, (), max_failures, exit_first)
        ledger = Ledger(max_failures, exit_first)
        lanes = WorkQueue(iter(groups), ledger, not self.environment["device"].startswith("cpu"))
        flying: dict[Future, tuple[Hashable, list[CaseGroup]]] = {}
        landed: queue.SimpleQueue[Future] = queue.SimpleQueue()
        size, threads, counted, staffed = 1, 0, 0.0, monotonic()
        try:
            while not ledger.halted and (flying or lanes.cases or not lanes.exhausted):
                if monotonic() > counted + 1:  # workers come and go
                    threads, counted = self._threads(), monotonic()
                    staffed = counted if threads else staffed
                if self._client.status != "running" or monotonic() > staffed + NO_WORKER_SECONDS:
                    ledger.abandon("the Dask cluster is gone")
                    break
                lanes.fill(WINDOW)
                while lanes.cases and len(flying) < (self.jobs or 2 * threads):
                    lane = lanes.least_served()
                    share = min(size, -(-lanes.cases // max(1, 2 * threads)))
                    if taken := lanes.take(lane, self, share, float("inf"))[0]:
                        future = self._submit(dataclasses.replace(order, groups=tuple(taken)).verdicts)
                        flying[future] = lane, taken
                        future.add_done_callback(landed.put)
                with contextlib.suppress(queue.Empty):
                    future = landed.get(timeout=TICK)
                    size = _land(future, flying.pop(future)[1], ledger)
                yield from ledger.take()
                if self.interrupted:
                    ledger.halted = INTERRUPTED
        finally:
            for future, (lane, taken) in flying.items():
                future.release()
                lanes.put_back(lane, taken)
        yield from ledger.close(lanes.rest())


def _land(future: Future, groups: list[CaseGroup], ledger: Ledger) -> int:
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
            ledger.record(group.workload, case, verdicts[case.id])
    return max(1, min(MAX_TASK, 4 * len(verdicts), int(len(verdicts) * TASK_SECONDS / seconds)))
