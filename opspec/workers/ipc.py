"""What a worker shares with the process that asked for it.

A socket brings work. A pipe takes verdicts back, but nobody waits on it, because a wake-up for each verdict would cost
more than a small case does. The worker sends a byte on the socket when the pipe is worth reading. A status page in
shared memory says what the worker is doing, and a file holds what it printed. All four outlive a crash.
"""

from __future__ import annotations

import mmap
import os
import pickle
import signal
import socket
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from opspec.job import Settings
from opspec.plan.case import Case, CaseGroup, Workload

# The status page's fields. ENDED is 1 once the server has written EXIT_STATUS, which for a signal is minus its number.
# COMPILED_AT is when a kernel's call last finished compiling, and infinite while it compiles.
PID, PHASE, SINCE, IN_STATE_CHECK, ENDED, EXIT_STATUS, COMPILED_AT = range(7)
STATUS_PAGE_BYTES = 7 * 8
PHASES = (None, "input", "golden", "load", "kernel")  # None: between cases, with no clock running

IDLE, RETIRED = "idle", "retired"  # what ends a batch in the pipe
KEPT = 4096  # bytes of a case's output that are kept from its start, and from its end
MAX_PRINTED = 1 << 20  # bytes that a running worker may have printed before the middle is dropped
GAP = b"\n[...]\n"
TRACE_SIGNAL = signal.SIGUSR2  # makes a worker print its stack and die
_LENGTH = struct.Struct("I")


class WorkerFds(NamedTuple):
    """A worker's file descriptors."""

    socket: int
    pipe: int
    status_page: int
    printed: int


class Hello(NamedTuple):
    """The first message to a worker."""

    device: str | None
    threads: int = 1
    describe: bool = False  # only say what the device is


class Batch(NamedTuple):
    """Each later message to a worker."""

    packed: Sequence[Any]  # groups as plain tuples, which pickle several times faster
    settings: Settings
    stop_at_failure: bool  # hand the rest back after a failure, since it may be the last that is allowed

    @classmethod
    def of(cls, groups: Iterable[CaseGroup], settings: Settings, stop_at_failure: bool) -> Batch:
        packed = [(group.workload[:], [case[:] for case in group.cases], group[2:]) for group in groups]
        return cls(packed, settings, stop_at_failure)

    def groups(self) -> Iterator[CaseGroup]:
        new = tuple.__new__
        for workload, cases, rest in self.packed:
            yield new(CaseGroup, (new(Workload, workload), tuple([new(Case, case) for case in cases]), *rest))


def open_status_page(fd: int) -> memoryview[float]:
    return memoryview(mmap.mmap(fd, STATUS_PAGE_BYTES)).cast("d")


def request_worker(server_socket: socket.socket, fds: WorkerFds, preload: tuple[str, ...], at_once: bool) -> None:
    """Have the fork server import `preload`, and fork after that or `at_once`."""
    # One datagram, since all workers share the socket.
    socket.send_fds(server_socket, [pickle.dumps((preload, at_once))], fds)


def write_record(fd: int, value: object) -> None:
    body = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    data = _LENGTH.pack(len(body)) + body
    while data:
        data = data[os.write(fd, data) :]


def take_records(buffer: bytearray) -> list[Any]:
    """Remove the whole records from the start of `buffer`."""
    records = []
    start, size = 0, len(buffer)
    while (body := start + _LENGTH.size) <= size and (end := body + _LENGTH.unpack_from(buffer, start)[0]) <= size:
        records.append(pickle.loads(buffer[body:end]))
        start = end
    del buffer[:start]
    return records


def read_printed(fd: int) -> str:
    size = os.lseek(fd, 0, os.SEEK_END)
    data = os.pread(fd, size, 0) if size <= 2 * KEPT else os.pread(fd, KEPT, 0) + GAP + os.pread(fd, KEPT, size - KEPT)
    return data.decode(errors="replace")


def trim_printed(fd: int, pid: int) -> None:
    """Drop the middle of a child's long output. It is stopped meanwhile, or what it writes just then would be lost."""
    if os.lseek(fd, 0, os.SEEK_END) <= MAX_PRINTED:
        return
    os.kill(pid, signal.SIGSTOP)
    try:
        if hasattr(os, "waitid"):  # macOS has it from Python 3.13
            os.waitid(os.P_PID, pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if (size := os.lseek(fd, 0, os.SEEK_END)) > MAX_PRINTED:
            tail = os.pread(fd, KEPT, size - KEPT)
            os.ftruncate(fd, KEPT)
            os.write(fd, GAP + tail)
    finally:
        os.kill(pid, signal.SIGCONT)
