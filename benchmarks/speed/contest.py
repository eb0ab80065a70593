"""Runs contenders as whole processes, checks what they passed, and prints their times."""

import compileall
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
PASSED = r"([\d,]+) passed"


@dataclass
class Outcome:
    name: str
    seconds: float
    peak: int  # bytes resident in the process itself, less its children
    compiled: int  # Triton kernels
    out: str
    err: str
    sound: bool


class Contest:
    def __init__(self, folder, options):
        self.folder, self.options, self.sound = folder, options, True
        compileall.compile_dir(ROOT / "opspec", quiet=1)  # as pip has done for pytest and torch
        inherited = [Path(entry).absolute() for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
        self.environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(map(str, [ROOT, *inherited])),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # whatever else is installed must not slow pytest down
            "TRITON_INTERPRET": str(int(options.device == "cpu")),
            "GEMS_VENDOR": "nvidia",
            "FLAGGEMS_DB_URL": "sqlite:///:memory:",  # where FlagGems keeps what it has tuned
        }

    def write(self, name, *specs):
        (self.folder / name).write_text(yaml.safe_dump_all(specs, default_flow_style=None, sort_keys=False))
        return name

    def complain(self, words):
        print(f"  INVALID: {words}")
        self.sound = False

    def python(self, name, *words, status=0):
        """Run to its end, with empty caches of its own for Triton and FlagGems."""
        cache = tempfile.mkdtemp(dir=self.folder)
        environment = {**self.environment, "TRITON_CACHE_DIR": cache, "FLAGGEMS_CACHE_DIR": cache}
        peaks = [0]
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            start = time.perf_counter()
            command = [sys.executable, *map(str, words)]
            with subprocess.Popen(command, cwd=self.folder, env=environment, stdout=out, stderr=err) as process:
                threading.Thread(target=_watch, args=(process, peaks), daemon=True).start()
            seconds = time.perf_counter() - start
            out.seek(0)
            err.seek(0)
            compiled = len(list(Path(cache).glob("*/*.cubin")))
            outcome = Outcome(name, seconds, max(peaks), compiled, out.read(), err.read(), process.returncode == status)
            if not outcome.sound:
                self.complain(f"{name} exited with {process.returncode}:\n{outcome.out[-2500:]}{outcome.err[-1500:]}")
        return outcome

    def counted(self, outcome, cases, pattern=PASSED):
        found = re.findall(pattern, outcome.out)
        count = int(found[-1].replace(",", "")) if found else 0
        if count != cases:
            outcome.sound = False
            self.complain(f"{outcome.name} got through {count:,} cases, not {cases:,}")
        print(f"  {outcome.name:<24}{outcome.seconds:8.2f} s  {count:>9,} cases", flush=True)
        return outcome

    def opspec(self, cases, *words, name="opspec", pattern=PASSED):
        return self.counted(self.python(name, "-m", "opspec", *words), cases, pattern)

    def pytest(self, cases, *words, name="pytest", pattern=PASSED):
        return self.counted(self.python(name, "-m", "pytest", "-q", "-p", "no:cacheprovider", *words), cases, pattern)

    def rivals(self, cases, file, workers, *words):
        """pytest alone, then under xdist with each of these numbers of workers."""
        if self.options.alone:
            return []
        outcomes = [self.pytest(cases, file, *words)]
        if not find_spec("xdist"):
            self.complain("pytest-xdist is not installed")
            return outcomes
        for count in self.options.workers or workers:
            outcomes.append(self.pytest(cases, file, "-p", "xdist.plugin", "-n", count, name=f"xdist -n {count}"))
        return outcomes


def _watch(process, peaks):
    """The peak that `wait4` gives would include the workers'."""
    with contextlib.suppress(OSError):
        while found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peaks.append(1024 * int(found[1]))
            time.sleep(0.02)


def ratios(ours, rivals):
    """Against pytest alone, and against xdist at its best."""
    for group in (rivals[:1], rivals[1:]):
        if group and ours.sound and all(rival.sound for rival in group):
            best = min(group, key=lambda rival: rival.seconds)
            print(f"  {ours.name} is {best.seconds / ours.seconds:.2f}x as fast as {best.name}")
