"""What a worker shares with the process that asked for it.

A socket brings work. A pipe takes verdicts back, and nobody waits on it: a wake-up for each would cost more than a
small case does, so the worker rings on the socket when the pipe is worth reading. A board in shared memory says
what the worker is doing, and a file holds what it printed. All four outlive a crash.
"""

from __future__ import annotations

import mmap
import os
import pickle
import signal
import socket
import struct
from typing import Any, NamedTuple

# The board's slots. ENDED is 1 once the server has written STATUS: an exit status, or minus a signal's number.
PID, PHASE, SINCE, PROBING, ENDED, STATUS = range(6)
BOARD_BYTES = 6 * 8
PHASES = (None, "input", "golden", "load", "kernel")  # None: between cases, with no clock running

RESTING, RETIRED = "resting", "retired"  # what ends a batch in the pipe
KEPT = 4096  # bytes of a case's output that are kept from its start, and from its end
FLOOD = 1 << 20
GAP = b"\n[...]\n"
_LENGTH = struct.Struct("I")


class Ends(NamedTuple):
    """A worker's file descriptors."""

    socket: int
    pipe: int
    board: int
    printed: int


def open_board(fd: int) -> memoryview[float]:
    return memoryview(mmap.mmap(fd, BOARD_BYTES)).cast("d")


def request_worker(door: socket.socket, ends: Ends, preload: tuple[str, ...], at_once: bool) -> None:
    """Have the fork server import `preload`, and fork after that or `at_once`. One datagram: many share the door."""
    socket.send_fds(door, [pickle.dumps((preload, at_once))], ends)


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


def stem_flood(fd: int, pid: int) -> None:
    """Drop the middle of a child's long output. It is stopped meanwhile, or what it writes just then would be lost."""
    if os.lseek(fd, 0, os.SEEK_END) <= FLOOD:
        return
    os.kill(pid, signal.SIGSTOP)
    try:
        os.waitid(os.P_PID, pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if (size := os.lseek(fd, 0, os.SEEK_END)) > FLOOD:
            tail = os.pread(fd, KEPT, size - KEPT)
            os.ftruncate(fd, KEPT)
            os.write(fd, GAP + tail)
    finally:
        os.kill(pid, signal.SIGCONT)
