"""Starts and stops the fork server. Light to import, since the server's own imports are the longest wait of a run."""

from __future__ import annotations

import os
import resource
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

OPEN_FILES = 8192  # a worker takes four, and the usual limit is too low for the largest machines
# Without the second, macOS ends a forked process that is the first to use one of its Objective-C classes.
_DEFAULTS = {"OPENBLAS_NUM_THREADS": "1", "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES"}
_MAIN = "opspec.workers.forkserver_main"
_START = f"import gc, sys; gc.disable(); sys.path[:] = sys.argv[3:]; from {_MAIN} import serve; serve()"


def _import_path() -> list[str]:
    """The working directory comes last, so that a user's select.py does not replace Python's."""
    here = str(Path.cwd())
    path = [entry or here for entry in sys.path]
    if Path(__file__).parents[2] == Path(here):  # unless this very package is found there
        return [*path, here]
    return [*(entry for entry in path if entry != here), here]


class ForkServer:
    """A process that imports torch once, touches no device, and forks a worker for each request on its socket.

    It ends, and takes all its descendants along, when this process closes its standard input or dies.
    """

    def __init__(self, job: str, launcher: Sequence[str] = (), environment: Mapping[str, str] = {}) -> None:
        """`launcher` is a command that runs the server, as a debugger does. `environment` is added to this one's."""
        self._launcher, self._environment = launcher, environment
        self.environments: dict[str | None, dict[str, Any]] = {}  # by device, as its workers described them
        self._module = job.partition(":")[0]
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < OPEN_FILES:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(OPEN_FILES, hard) if hard >= 0 else OPEN_FILES, hard))
        self._start()

    def _start(self) -> None:
        self._socket, server_end = socket.socketpair(type=socket.SOCK_DGRAM)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        fds = (server_end.fileno(), self._socket.fileno())
        python = [sys.executable, "-u", "-c", _START, f"{fds[0]},{fds[1]}", self._module, *_import_path()]
        environment = {**_DEFAULTS, **os.environ, **self._environment}
        environment["TRITON_INTERPRET"] = "0"  # a plug-in may import Triton with torch; a worker can only turn it on
        with server_end:
            # -u unbuffers C's stdio as well as Python's, so what was printed is there after a crash.
            self._process = subprocess.Popen(
                [*self._launcher, *python],
                stdin=subprocess.PIPE,
                stdout=self._log,
                stderr=self._log,
                env={**environment, "PYTHONIOENCODING": "utf-8:backslashreplace"},
                pass_fds=fds,
                start_new_session=True,  # Ctrl-C is for the parent, which knows what to do with it
            )

    def connect(self) -> socket.socket:
        """The socket for requests. A server that has died is started again."""
        if self._process.poll() is not None:
            self.close()
            self._start()
        return self._socket

    def log(self) -> str:
        return os.pread(self._log.fileno(), 1 << 16, 0).decode(errors="replace")

    def close(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        self._socket.close()
        self._log.close()
        try:
            # Until it has described a device it may still be importing, and has nothing to clear up.
            self._process.wait(10 if self.environments else 0.05)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
