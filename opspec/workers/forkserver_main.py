"""The fork server's own process: it forks workers, reports how each ended, and leaves no process behind."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import os
import pickle
import resource
import select
import shutil
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Iterable
from typing import NoReturn

import psutil

from opspec.workers import ipc, worker

_PARENT_PIPE = 0  # standard input, which only the parent holds open
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_TICK_MS = 50


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def _import(modules: Iterable[str]) -> None:
    gc.disable()
    for name in modules:
        # A worker that needs it will meet the same error, and can report it for a case.
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    gc.freeze()  # or each worker's first collection would copy every page
    gc.enable()


def _kill(pid: int) -> None:
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)


class _Forks:
    def __init__(self, requests: socket.socket, server_socket: socket.socket) -> None:
        self.requests, self.server_socket = requests, server_socket
        self.workers: dict[int, ipc.WorkerFds] = {}
        self.imported: set[str] = set()
        self.woken, self.wake = socket.socketpair()
        self.wake.setblocking(False)
        signal.set_wakeup_fd(self.wake.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, signal.default_int_handler)

    def loop(self) -> None:
        while True:
            poll = select.poll()
            for fd in (_PARENT_PIPE, self.requests.fileno(), self.woken.fileno()):
                poll.register(fd, select.POLLIN)
            for fds in self.workers.values():
                poll.register(fds.socket, select.POLLHUP)
            ready = dict(poll.poll(_TICK_MS))
            if _PARENT_PIPE in ready:
                return
            if self.woken.fileno() in ready:
                self.woken.recv(4096)
            for pid, fds in self.workers.items():
                if fds.socket in ready:  # the process that asked for this worker has closed its end
                    _kill(pid)
                with contextlib.suppress(OSError):
                    ipc.trim_printed(fds.printed, pid)
            self.reap()
            if self.requests.fileno() in ready:
                self.fork()

    def fork(self) -> None:
        message, received, _, _ = socket.recv_fds(self.requests, 1 << 16, len(ipc.WorkerFds._fields))
        fds = ipc.WorkerFds(*received)
        preload, at_once = pickle.loads(message)
        if not at_once:
            self.preload(preload)
        if not (pid := os.fork()):
            self.become_worker(fds)
        self.workers[pid] = fds
        self.preload(preload)

    def preload(self, wanted: Iterable[str]) -> None:
        if modules := [name for name in wanted if name not in self.imported]:
            self.imported.update(modules)
            _import(modules)

    def become_worker(self, fds: ipc.WorkerFds) -> NoReturn:
        try:
            os.setpgid(0, 0)
            _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # a daemon that a kernel starts may live as long as its worker
            signal.set_wakeup_fd(-1)
            for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT):
                signal.signal(number, signal.SIG_DFL)
            for private in (self.requests, self.woken, self.wake):
                private.close()
            for fd in (fd for other in self.workers.values() for fd in other):
                os.close(fd)
            for fd in (*fds, self.server_socket.fileno()):
                os.set_inheritable(fd, False)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(fds.printed, 1)
            os.dup2(fds.printed, 2)
            worker.main(fds, self.server_socket)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def reap(self) -> None:
        while self.workers:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if not pid:
                return
            if fds := self.workers.pop(pid, None):
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(pid, signal.SIGKILL)
                page = ipc.open_status_page(fds.status_page)
                page[ipc.EXIT_STATUS], page[ipc.ENDED] = float(os.waitstatus_to_exitcode(status)), 1.0
                # Closing would not do: a kernel's child may hold the socket too.
                with socket.socket(fileno=fds.socket) as connection, contextlib.suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
                for fd in fds[1:]:
                    os.close(fd)
                self.kill_orphans()

    def kill_orphans(self) -> None:
        """Children that left their worker's process group come to this process when that worker dies."""
        while orphans := [child.pid for child in psutil.Process().children() if child.pid not in self.workers]:
            for pid in orphans:
                _kill(pid)
            for pid in orphans:
                os.waitpid(pid, 0)


def _own_temporary_folder() -> str:
    """A worker that is killed cannot remove its files. Only torch's compiler keeps a cache among them."""
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", f"{tempfile.gettempdir()}/torchinductor_uid_{os.getuid()}")
    os.environ["TMPDIR"] = tempfile.tempdir = folder = tempfile.mkdtemp(prefix="opspec-")
    return folder


def serve() -> NoReturn:
    requests, server_socket = (socket.socket(fileno=int(fd)) for fd in sys.argv[1].split(","))
    module = sys.argv[2]
    del sys.argv[1:]  # a kernel's file may parse them
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    _import(["torch", "opspec.devices", "opspec.backends.registry", module])
    forks = _Forks(requests, server_socket)
    scratch = _own_temporary_folder()
    try:
        forks.loop()
    except Exception:
        traceback.print_exc()
    finally:
        forks.workers.clear()
        forks.kill_orphans()
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)  # tearing torch down takes half a second
