"""Inside a worker: run each batch's groups through the job, and send the verdicts back."""

from __future__ import annotations

import faulthandler
import os
import pickle
import pkgutil
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import closing
from functools import cache
from time import monotonic
from typing import NoReturn

from opspec.job import Job, Phase, Settings
from opspec.plan.case import Case, CaseGroup
from opspec.verdict import BAD, Stop, Verdict
from opspec.workers import compilers, ipc
from opspec.workers.handle import WorkerHandle
from opspec.workers.ipc import Batch, Hello, WorkerFds
from opspec.workers.outcomes import death_verdict, with_xfail

BATCH_SECONDS = 0.2  # then the rest is handed back, for whichever worker is free
_job: Callable[[str], Job] = cache(pkgutil.resolve_name)
_PHASE_NUMBERS = {phase: float(number) for number, phase in enumerate(ipc.PHASES)}


class _Worker:
    """The `WorkerContext` that jobs see."""

    def __init__(self, fds: WorkerFds, connection: socket.socket, server_socket: socket.socket, hello: Hello) -> None:
        from opspec.devices import modes
        from opspec.expr.originals import any_rebound

        self.any_rebound = any_rebound
        self.modes, self.first_modes, self.op = modes, modes(), ""
        self.fds, self.connection, self.server_socket, self.hello = fds, connection, server_socket, hello
        self.status = ipc.open_status_page(fds.status_page)
        self.status[ipc.PID] = float(os.getpid())
        self.retiring = self.forked = False
        compilers.watch(self.status)
        os.register_at_fork(after_in_child=self._in_forked_child)

    def _in_forked_child(self) -> None:
        """If a kernel forks and the child returns, the child must not report in this worker's name."""
        self.forked = True
        self.status = memoryview(bytearray(ipc.STATUS_PAGE_BYTES)).cast("d")

    def enter(self, phase: Phase | None) -> None:
        self.status[ipc.SINCE] = monotonic()  # first, so that a new phase is never seen with an old clock
        self.status[ipc.PHASE] = _PHASE_NUMBERS[phase]

    def run_in_fresh_process(self, group: CaseGroup, settings: Settings) -> Verdict:
        phase, self.status[ipc.PHASE] = self.status[ipc.PHASE], _PHASE_NUMBERS[None]
        try:
            with closing(WorkerHandle(self.server_socket, self.hello)) as other:
                return other.run_one(group, settings)
        finally:
            self.status[ipc.SINCE] = monotonic()
            self.status[ipc.PHASE] = phase

    def begin_state_checks(self) -> None:
        self.status[ipc.IN_STATE_CHECK] = 1.0

    def end_state_checks(self) -> None:
        self.status[ipc.IN_STATE_CHECK] = 0.0

    def retire(self) -> None:
        self.retiring = True

    def run(self, batch: Batch) -> None:
        deadline = monotonic() + BATCH_SECONDS
        for group in batch.groups():
            if not self._run_group(group, batch) or monotonic() > deadline:
                break
        ipc.write_record(self.fds.pipe, ipc.RETIRED if self.retiring else ipc.IDLE)
        self.connection.send(b".")

    def _run_group(self, group: CaseGroup, batch: Batch) -> bool:
        """Whether the batch may go on."""
        if group.workload.op.key != self.op:
            earlier, self.op = self.op, group.workload.op.key
            # One spec's code may need what it set, but the next must not get it.
            if earlier and (self.modes() != self.first_modes or self.any_rebound()):
                self.retire()
                return False
        verdicts = None
        for index, case in enumerate(group.cases):
            self.enter("input")
            try:
                if verdicts is None:
                    rest = group._replace(cases=group.cases[index:]) if index else group
                    verdicts = _job(batch.settings.job)(rest, batch.settings, self)
                verdict = next(verdicts)
            except BaseException as error:
                if isinstance(error, SystemExit) and self.status[ipc.IN_STATE_CHECK] and group.neighbours:
                    os._exit(1)  # like a crash in a state check, so that the case is rerun without its neighbours
                verdict, verdicts = self._verdict_of_escaped(error), None
            bad = self._deliver(case, verdict)
            if self.retiring or (bad and batch.stop_at_failure):
                return False
        return True

    def _verdict_of_escaped(self, error: BaseException) -> Verdict:
        from opspec.oom import may_be_oom

        if isinstance(error, Stop):
            return error.verdict
        phase = ipc.PHASES[int(self.status[ipc.PHASE])] or "input"
        detail = "".join(traceback.format_exception(error)).rstrip()
        if isinstance(error, SystemExit):
            self.retire()
            return death_verdict(phase, "crash", f"called sys.exit({error.code!r})")._replace(printed=detail)
        if self.hello.device != "cpu":  # the device may be unusable now
            self.retire()
        kind = "memory" if may_be_oom(error) else "load" if phase == "kernel" else phase
        name = type(error).__name__
        summary = f"no verdict: {name}: {error}".splitlines()[0]
        return Verdict("error", kind, f"{summary}\n{detail}", f"no verdict: {name}")

    def _deliver(self, case: Case, verdict: Verdict) -> bool:
        if self.forked:
            os._exit(0)
        failed = verdict.status in BAD
        if os.lseek(self.fds.printed, 0, os.SEEK_END):
            if failed:
                verdict = verdict._replace(printed=ipc.read_printed(self.fds.printed) + verdict.printed)
            os.ftruncate(self.fds.printed, 0)
        if case.xfail:
            verdict = with_xfail(case.xfail, verdict)
        self.status[ipc.PHASE], self.status[ipc.IN_STATE_CHECK] = _PHASE_NUMBERS[None], 0.0
        ipc.write_record(self.fds.pipe, tuple(verdict))
        if failed:  # these are large, and would soon fill the pipe
            self.connection.send(b".")
        return verdict.status in BAD


def _describe(device: str | None) -> object:
    try:
        from opspec.devices import describe
    except Exception as error:
        return f"{sys.executable} cannot import torch: {type(error).__name__}: {error}"
    try:
        return describe(device)
    except ValueError as error:
        return str(error)


def main(fds: WorkerFds, server_socket: socket.socket) -> NoReturn:
    faulthandler.enable(all_threads=False)
    faulthandler.register(ipc.TRACE_SIGNAL, all_threads=False, chain=True)
    connection = socket.socket(fileno=fds.socket)
    messages = connection.makefile("rb")
    hello: Hello = pickle.load(messages)
    if hello.describe:
        ipc.write_record(fds.pipe, _describe(hello.device))
        connection.send(b".")
        os._exit(0)

    import torch

    from opspec.backends.registry import prepare

    assert hello.device
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(hello.threads)
    prepare(hello.device)
    worker = _Worker(fds, connection, server_socket, hello)
    while not worker.retiring:
        worker.run(pickle.load(messages))
    os._exit(0)
