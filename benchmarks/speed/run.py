"""Time opspec beside hand-written pytest tests of the same cases. Exits 1 if a contender did not pass them all."""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from contest import ROOT, Contest

CPU_NAMES = ("small", "rounding", "list", "million", "limits")
GPU_NAMES = ("compile", "library", "large", "timer")
HAS_GPU = bool(shutil.which("nvidia-smi"))


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    names = ", ".join(CPU_NAMES + GPU_NAMES)
    parser.add_argument("names", metavar="NAME", nargs="*", help=f"{names}; default: all that suit this machine")
    parser.add_argument("--scale", type=float, default=1.0, help="shrink counts and sizes by this factor")
    parser.add_argument("--alone", action="store_true", help="leave pytest and xdist out")
    parser.add_argument("-n", dest="workers", metavar="N", type=int, action="append", help="xdist's -n; may repeat")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda" if HAS_GPU else "cpu")
    options = parser.parse_args()
    if unknown := set(options.names) - {*CPU_NAMES, *GPU_NAMES}:
        parser.error(f"no benchmark is called {min(unknown)!r}; there are {names}")
    if not 0 < options.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")
    options.names = options.names or CPU_NAMES + (GPU_NAMES if options.device == "cuda" else ())
    return options


def show_hardware(options):
    from opspec.workers.resources import cores

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{model[1] if model else platform.machine()}, {cores()} cores, load {os.getloadavg()[0]:.1f}")
    if options.device == "cuda":
        query = ["nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader"]
        print(subprocess.check_output(query, text=True).strip())
    packages = ["torch", "triton"] if set(options.names) & set(GPU_NAMES) else ["torch"]
    print(", ".join([f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in packages)]))


def main():
    options = parse()
    os.environ.update(SPEED_SCALE=str(options.scale), SPEED_DEVICE=options.device)
    sys.path.insert(0, str(ROOT))
    import on_cpu
    import on_gpu
    from refusals import refusals

    functions = [on_cpu.small, on_cpu.rounding, on_cpu.listing, on_cpu.million, refusals]
    functions += [on_gpu.compiling, on_gpu.library, on_gpu.large, on_gpu.timer]
    benchmarks = dict(zip(CPU_NAMES + GPU_NAMES, functions, strict=True))
    sys.stdout.reconfigure(line_buffering=True)
    show_hardware(options)
    with tempfile.TemporaryDirectory() as folder:
        # A copy, so that this repository's pytest settings don't apply, and nothing is left behind.
        contest = Contest(shutil.copytree(Path(__file__).with_name("work"), Path(folder, "work")), options)
        # Otherwise the first contender alone would read the libraries from disk.
        contest.python("the warm-up", "-c", "import torch, opspec.cli.run, opspec.execute.case")
        if "compile" in options.names:  # and the compilers. Its Triton cache is thrown away
            contest.python("the warm-up", "-m", "pytest", "test_compile.py", "-k", "add and float32 and 2048")
        if "library" in options.names:  # and the library, whose bytecode may not have been written yet
            contest.python("the warm-up", "-m", "pytest", "test_library.py", "-k", "abs and float32")
        for name in options.names:
            print(f"\n{name}: {benchmarks[name].__doc__}{f', at scale {options.scale:g}' * (options.scale < 1)}")
            if name in GPU_NAMES and options.device == "cpu":
                print("  without a GPU these times mean nothing")
            benchmarks[name](contest)
    return 0 if contest.sound else 1


if __name__ == "__main__":
    sys.exit(main())
