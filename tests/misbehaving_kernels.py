"""Kernels that negate, and most of which also crash, hang or print. `write_spec` copies them into a project."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
SLEEPER = [sys.executable, "-c", "import time; time.sleep(600)"]


def note(name, pid):
    with (HERE / name).open("a") as file:
        file.write(f"{pid}\n")


def right(x):
    return -x


def wrong(x):
    return x + 1


def on_three(action):
    def kernel(x):
        if x.numel() == 3:
            action()
        return -x

    return kernel


def last_words():
    print("from Python")
    ctypes.CDLL(None).printf(b"from C")
    ctypes.string_at(8)


segfault = on_three(last_words)
aborts = on_three(os.abort)
exits = on_three(lambda: sys.exit(0))
exits_hard = on_three(lambda: os._exit(0))
killed = on_three(lambda: os.kill(os.getpid(), signal.SIGKILL))
forks = on_three(os.fork)
reads_stdin = on_three(lambda: sys.stdin.read())


def hangs(x):
    note("waiting", os.getpid())
    time.sleep(600)


def hangs_on_three(x):
    return hangs(x) if x.numel() == 3 else -x


def leaves_a_child(x):
    note("children", subprocess.Popen(SLEEPER).pid)
    return -x


def leaves_children(x):
    note("children", subprocess.Popen(SLEEPER, start_new_session=True).pid)
    return leaves_a_child(x)


naps = hangs  # a name that sorts between its neighbours in a report


def chatty(x):
    print(f"size {x.numel()}")
    os.write(2, b"not UTF-8: \xff\n")
    return x + 1 if x.numel() == 3 else -x


def floods(x):
    print("first words")
    while x.numel() == 3:
        sys.stdout.write("y" * 4096)
        if os.fstat(1).st_size > 1 << 29:
            raise OSError("the output is not bounded")
    return -x


def floods_and_fails(x):
    print("first words" + "y" * 3_000_000 + "last words")
    return x + 1
