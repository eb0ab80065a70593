"""Kernels that misbehave, and a way to watch a run from outside."""

import os
import signal
import subprocess
import sys
import textwrap
import time

import psutil
import pytest

KERNELS = """
    import ctypes, os, signal, subprocess, sys, time
    from pathlib import Path

    HERE = Path(__file__).parent
    SLEEPER = [sys.executable, "-c", "import time; time.sleep(600)"]

    def note(name, pid):
        with open(HERE / name, "a") as file:
            file.write(f"{pid}\\n")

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
        os.write(2, b"not UTF-8: \\xff\\n")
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
"""


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPSPEC_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def write_spec():
    """Writes NAME.yaml: negation at sizes 2 to 4, by the named functions of KERNELS."""

    def write(project, name, *kernels, shapes="[[2], [3], [4]]", golden="torch.neg", more="", file=None):
        project.write("k.py", KERNELS)
        listed = ", ".join(f"{kernel}: {project.path / 'k.py'}:{kernel}" for kernel in kernels)
        head = f"op: {name}\ngolden: {golden}\nshapes: {shapes}\ndtypes: [int32]\nvariants: []\n"
        return project.write(file or f"{name}.yaml", f"{head}kernels: {{{listed}}}\n{textwrap.dedent(more)}")

    return write


def heed_signals():
    """Tests started by `nohup` or with `&` would hand these on as ignored."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class Watcher:
    def __init__(self):
        self.started = []

    def start(self, project, *words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "preexec_fn": heed_signals, **options}
        command = [sys.executable, "-m", "opspec", *map(str, words), "--device", "cpu"]
        self.started.append(subprocess.Popen(command, cwd=project.path, text=True, start_new_session=True, **options))
        return self.started[-1]

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not (found := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)
        return found

    def pids(self, path):
        return [int(line) for line in self.until(lambda: path.exists() and path.read_text().split())]

    def alive(self, pids):
        return [pid for pid in pids if is_alive(pid)]

    def descendants(self, pid=None):
        return [child.pid for child in psutil.Process(pid or os.getpid()).children(recursive=True)]


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(scope="module")
def watcher():
    watcher = Watcher()
    yield watcher
    for process in watcher.started:
        process.kill()
        process.wait()
