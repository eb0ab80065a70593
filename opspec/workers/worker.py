"""Inside a worker: run each batch's groups through the job, and send the verdicts back."""

from __future__ import annotations

import faulthandler
import os
import pickle
import pkgutil
import socket
import traceback
from functools import cache
from time import monotonic
from typing import NoReturn

from opspec.job import Job, Phase, Settings
from opspec.plan.case import Case, CaseGroup
from opspec.verdict import BAD, Stop, Verdict
from opspec.workers import ipc
from opspec.workers.handle import TRACE_SIGNAL, Batch, Hello, WorkerHandle, blame
from opspec.workers.outcomes import expect

BATCH_SECONDS = 0.2  # then the rest is handed back, for whichever worker is free
_CODES = {phase: float(code) for code, phase in enumerate(ipc.PHASES)}


@cache
def _job(name: str) -> Job:
    job: Job = pkgutil.resolve_name(name)
    return job


class _Worker:
    """The `WorkerContext` that jobs see."""

    def __init__(self, ends: ipc.Ends, line: socket.socket, door: socket.socket, hello: Hello) -> None:
        from opspec.devices import modes

        self.modes, self.first_modes, self.op = modes, modes(), ""
        self.ends, self.line, self.door, self.hello = ends, line, door, hello
        self.board = ipc.open_board(ends.board)
        self.board[ipc.PID] = float(os.getpid())
        self.spoiled = self.forked = False
        os.register_at_fork(after_in_child=self._disown)

    def _disown(self) -> None:
        """A kernel's fork that returns must not speak for this worker."""
        self.forked = True
        self.board = memoryview(bytearray(ipc.BOARD_BYTES)).cast("d")

    def enter(self, phase: Phase | None) -> None:
        board = self.board
        board[ipc.SINCE] = monotonic()  # first, so that a new phase is never seen with an old clock
        board[ipc.PHASE] = _CODES[phase]

    def run_in_fresh_process(self, group: CaseGroup, settings: Settings) -> Verdict:
        phase, self.board[ipc.PHASE] = self.board[ipc.PHASE], _CODES[None]
        try:
            with WorkerHandle(self.door, self.hello) as other:
                return other.run_one(group, settings)
        finally:
            self.board[ipc.SINCE] = monotonic()
            self.board[ipc.PHASE] = phase

    def begin_state_checks(self) -> None:
        self.board[ipc.PROBING] = 1.0

    def retire(self) -> None:
        self.spoiled = True

    def run(self, batch: Batch) -> None:
        deadline = monotonic() + BATCH_SECONDS
        for group in batch.groups():
            if not self._run_group(group, batch) or monotonic() > deadline:
                break
        ipc.write_record(self.ends.pipe, ipc.RETIRED if self.spoiled else ipc.RESTING)
        self.line.send(b".")

    def _run_group(self, group: CaseGroup, batch: Batch) -> bool:
        """Whether the batch may go on."""
        if group.workload.op.key != self.op:
            self.op = group.workload.op.key
            if self.modes() != self.first_modes:  # one spec's code may need what it set, but the next must not get it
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
                if isinstance(error, SystemExit) and self.board[ipc.PROBING] and group.neighbours:
                    os._exit(1)  # as any other death among neighbours
                verdict, verdicts = self._escaped(error), None
            bad = self._deliver(case, verdict)
            if self.spoiled or (bad and batch.careful):
                return False
        return True

    def _escaped(self, error: BaseException) -> Verdict:
        from opspec.oom import may_lack_memory

        if isinstance(error, Stop):
            return error.verdict
        phase = ipc.PHASES[int(self.board[ipc.PHASE])] or "input"
        detail = "".join(traceback.format_exception(error)).rstrip()
        if isinstance(error, SystemExit):
            self.retire()
            return blame(phase, "crash", f"called sys.exit({error.code!r})")._replace(printed=detail)
        if self.hello.device != "cpu":  # the device may be past use
            self.retire()
        kind = "memory" if may_lack_memory(error) else "load" if phase == "kernel" else phase
        name = type(error).__name__
        summary = f"no verdict: {name}: {error}".splitlines()[0]
        return Verdict("error", kind, f"{summary}\n{detail}", f"no verdict: {name}")

    def _deliver(self, case: Case, verdict: Verdict) -> bool:
        if self.forked:
            os._exit(0)
        failed = verdict.status in BAD
        if os.lseek(self.ends.printed, 0, os.SEEK_END):
            if failed:
                verdict = verdict._replace(printed=ipc.read_printed(self.ends.printed) + verdict.printed)
            os.ftruncate(self.ends.printed, 0)
        if case.xfail:
            verdict = expect(case.xfail, verdict)
        self.board[ipc.PHASE], self.board[ipc.PROBING] = _CODES[None], 0.0
        ipc.write_record(self.ends.pipe, tuple(verdict))
        if failed:  # these are large, and would soon fill the pipe
            self.line.send(b".")
        return verdict.status in BAD


def _describe(device: str | None) -> object:
    try:
        from opspec.devices import describe

        return describe(device)
    except ValueError as error:
        return str(error)


def main(ends: ipc.Ends, door: socket.socket) -> NoReturn:
    faulthandler.enable(all_threads=False)
    faulthandler.register(TRACE_SIGNAL, all_threads=False, chain=True)
    line = socket.socket(fileno=ends.socket)
    orders = line.makefile("rb")
    hello: Hello = pickle.load(orders)
    if hello.describe:
        ipc.write_record(ends.pipe, _describe(hello.device))
        line.send(b".")
        os._exit(0)

    import torch

    from opspec.backends.registry import prepare

    assert hello.device
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(hello.threads)
    prepare(hello.device)
    worker = _Worker(ends, line, door, hello)
    while not worker.spoiled:
        worker.run(pickle.load(orders))
    os._exit(0)
