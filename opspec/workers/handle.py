"""One worker, from outside: give it groups, read its verdicts, and make the verdict if it dies or hangs."""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import os
import pickle
import re
import select
import signal
import socket
import tempfile
from collections import deque
from collections.abc import Iterable, Sequence
from pathlib import Path
from time import monotonic
from typing import Any

from opspec.job import Settings
from opspec.plan.case import Case, CaseGroup, Workload
from opspec.verdict import Verdict
from opspec.workers import ipc
from opspec.workers.ipc import Batch, Hello
from opspec.workers.outcomes import MAY_HANG, death_verdict, with_xfail
from opspec.workers.resources import host_bytes
from opspec.workers.time_limits import LEAST_AFTER_HANG, TimeLimits
from opspec.workers.work_queue import footprint

TICK = 0.05
_PACKAGE = re.escape(str(Path(__file__).parents[1]) + os.sep)
_OWN_FRAMES = re.compile(rf'^(  File "({_PACKAGE}|<string>).*|Extension modules: .*)\n?', re.M)

Outcome = tuple[Workload, Case, Verdict]


def wait(handles: Iterable[WorkerHandle]) -> None:
    """Wait until one of these workers has verdicts to read or has died, for at most `TICK` seconds."""
    poll = select.poll()
    for handle in handles:
        poll.register(handle.connection, select.POLLIN)
    poll.poll(TICK * 1000)


class WorkerHandle:
    def __init__(self, server_socket: socket.socket, hello: Hello, preload: tuple[str, ...] = ()) -> None:
        self.device = hello.device
        self.busy = False
        self.gone = False
        self.delivered = 0
        self._final_output = ""
        self._groups: deque[CaseGroup] = deque()
        self._next = 0  # the case of the first group whose verdict is due
        self._limits = TimeLimits()
        self._buffer = bytearray()
        with contextlib.ExitStack() as kept, contextlib.ExitStack() as given:
            self.connection, worker_end = socket.socketpair()
            kept.enter_context(self.connection)
            given.enter_context(worker_end)
            self._pipe, pipe = os.pipe()
            kept.callback(os.close, self._pipe)
            given.callback(os.close, pipe)
            os.set_blocking(self._pipe, False)
            page = given.enter_context(tempfile.TemporaryFile(buffering=0))
            page.write(bytes(ipc.STATUS_PAGE_BYTES))
            self._status = ipc.open_status_page(page.fileno())
            self._printed = kept.enter_context(tempfile.TemporaryFile()).fileno()
            fcntl.fcntl(self._printed, fcntl.F_SETFL, os.O_APPEND)  # writers go on at its end after it is cut short
            with contextlib.suppress(ConnectionError):  # with no server, `read` will find the worker dead
                fds = ipc.WorkerFds(worker_end.fileno(), pipe, page.fileno(), self._printed)
                ipc.request_worker(server_socket, fds, preload, at_once=hello.describe)
            self._resources = kept.pop_all()
        self._send(hello)

    def close(self) -> None:
        """Close the connection. The server then kills the worker and all that it started."""
        if self.connection.fileno() >= 0:
            with contextlib.suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)
        self._resources.close()
        self.gone, self.busy = True, False

    def _send(self, message: Hello | Batch) -> None:
        with contextlib.suppress(ConnectionError):  # `read` will find it dead
            self.connection.sendall(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def give(
        self, groups: Sequence[CaseGroup], settings: Settings, limits: TimeLimits, stop_at_failure: bool = False
    ) -> None:
        self._groups.extend(groups)
        self._limits, self.busy = limits, True
        self._send(Batch.of(groups, dataclasses.replace(settings, device=self.device), stop_at_failure))

    def take_back(self) -> list[CaseGroup]:
        """What a worker that is no longer busy has left undone."""
        groups = list(self._groups)
        if self._next:
            groups[0] = groups[0]._replace(cases=groups[0].cases[self._next :])
        self._groups.clear()
        self._next = 0
        return groups

    def due(self) -> tuple[Workload, Case] | None:
        return (self._groups[0].workload, self._groups[0].cases[self._next]) if self._groups else None

    def _complete(self, verdict: Verdict) -> Outcome:
        group = self._groups[0]
        case = group.cases[self._next]
        self._next += 1
        if self._next == len(group.cases):
            self._groups.popleft()
            self._next = 0
        self.delivered += 1
        return group.workload, case, verdict

    def _is_dead(self) -> bool:
        try:
            while self.connection.recv(4096, socket.MSG_DONTWAIT):
                pass
        except BlockingIOError:
            return False
        except ConnectionError:
            pass
        return True

    def _records(self) -> list[Any]:
        with contextlib.suppress(BlockingIOError):
            while data := os.read(self._pipe, 1 << 16):
                self._buffer += data
        return ipc.take_records(self._buffer)

    def _outcomes(self) -> list[Outcome]:
        outcomes = []
        for record in self._records():
            if isinstance(record, tuple):
                outcomes.append(self._complete(tuple.__new__(Verdict, record)))
            else:
                self.busy, self.gone = False, record == ipc.RETIRED
        return outcomes

    def _clock(self) -> tuple[str | None, float]:
        return ipc.PHASES[int(self._status[ipc.PHASE])], self._status[ipc.SINCE]

    def _overdue(self, phase: str, since: float) -> Verdict | None:
        """The verdict on the case in flight, if its time is up."""
        if not (due := self.due()):
            return None
        now, compiled_at = monotonic(), self._status[ipc.COMPILED_AT]
        if phase == "kernel" and compiled_at > since:
            if now - since > self._limits.of(*due, "load", self.device).seconds:
                phase = "load"
            else:
                since = compiled_at
        limit = self._limits.of(*due, phase, self.device)
        return limit.verdict(phase) if now - since > limit.seconds else None

    def cut_short(self, not_run: Verdict) -> Outcome | None:
        """The outcome of the case in flight when a run halts, if it has taken so long that it may be a hang."""
        phase, since = self._clock()
        seconds = monotonic() - max(since, self._status[ipc.COMPILED_AT])
        if phase != "kernel" or seconds < LEAST_AFTER_HANG or not self._groups:
            return None
        message = f"{not_run.message} while the kernel was {seconds:.0f} s into this case, and {MAY_HANG}"
        return self._complete(not_run._replace(message=message))

    def read(self) -> list[Outcome]:
        """The verdicts that have come since the last call, with one for the case in flight if it died or hung."""
        dead = self._is_dead()
        outcomes = self._outcomes()
        phase, since = clock = self._clock()
        if dead:
            if self._status[ipc.PID] and not self._status[ipc.ENDED]:  # the server died too, and has not cleared up
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(int(self._status[ipc.PID]), signal.SIGKILL)
            if phase and self._groups:
                outcomes += self._record_crash(self._death(phase), since)
        elif phase and (verdict := self._overdue(phase, since)) and clock == self._clock():
            self._print_stack()
            late = self._outcomes()  # it may have finished just then
            outcomes += late or self._record_crash(verdict, since)
            dead = True
        if dead or self.gone:
            self._final_output = self.printed()
            self.close()
        return outcomes

    def _death(self, phase: str) -> Verdict:
        if not self._status[ipc.ENDED]:
            message = "the process that starts the workers was killed, and took this case's worker along"
            return Verdict("error", "load", message, message)
        # Linux grants memory that it does not have, and kills the process that goes on to use it.
        if self._exit_status == -signal.SIGKILL and footprint(self._groups[0].workload) > host_bytes():
            return Verdict("error", "memory", "the case does not fit in memory: its worker was killed", "memory")
        return death_verdict(phase, "crash", self.how_it_ended())

    def _print_stack(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(self._status[ipc.PID]), ipc.TRACE_SIGNAL)
        deadline = monotonic() + 1
        while not self._is_dead() and monotonic() < deadline:
            wait([self])

    def _record_crash(self, verdict: Verdict, since: float) -> list[Outcome]:
        """The outcome of the case in flight. If a neighbour was being called, the case is queued again instead."""
        if self._status[ipc.IN_STATE_CHECK] and self._groups[0].neighbours:
            group, *others = self.take_back()
            rest = [group._replace(cases=group.cases[1:])] if group.cases[1:] else []
            self._groups.extend([CaseGroup(group.workload, group.cases[:1], cut_short=True), *rest, *others])
            return []
        workload, case, verdict = self._complete(verdict._replace(seconds=monotonic() - since, printed=self.printed()))
        return [(workload, case, with_xfail(case.xfail, verdict) if case.xfail else verdict)]

    def printed(self) -> str:
        return _OWN_FRAMES.sub("", ipc.read_printed(self._printed))

    @property
    def _exit_status(self) -> int:
        return int(self._status[ipc.EXIT_STATUS]) if self._status[ipc.ENDED] else -signal.SIGKILL

    def how_it_ended(self) -> str:
        if (status := self._exit_status) >= 0:
            return f"ended its process with exit status {status}"
        if status == -signal.SIGKILL:
            return "was killed by SIGKILL: from outside, or for want of memory"
        name = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
        return f"died of {name} ({signal.strsignal(-status)})"

    def give_up(self) -> Outcome:
        """An error for the case that is due, when the worker died before it began that case."""
        message = f"the worker {self.how_it_ended()} before it began the case"
        return self._complete(Verdict("error", "load", message, message, printed=self._final_output))

    def run_one(self, group: CaseGroup, settings: Settings) -> Verdict:
        self.give(
            [group._replace(cases=(group.cases[0]._replace(xfail=None),))], settings, TimeLimits(settings.timeout)
        )
        while not self.gone:
            wait([self])
            if outcomes := self.read():
                return outcomes[0][2]
        return self.give_up()[2]

    def read_description(self) -> Any:
        """The one record that a describing worker sends; None if it died."""
        while True:
            dead = self._is_dead()
            if (records := self._records()) or dead:
                return records[0] if records else None
            wait([self])
