"""Two forked workers tune one kernel with Triton's real compiler, behind a driver that only counts launches.

Each prints a line of JSON.
"""

import json
import multiprocessing
import os
import threading
from collections import Counter
from types import ModuleType, SimpleNamespace

import torch

from opspec.backends import timing
from opspec.backends.triton import import_hook
from opspec.memory.patch_empty import GuardedAllocations

import_hook.install(interpret=False)

import triton  # noqa: E402
import triton.language as tl  # noqa: E402
import triton.testing  # noqa: E402
from triton.backends.compiler import GPUTarget  # noqa: E402
from triton.compiler import ASTSource  # noqa: E402

launches, compiled = Counter(), []


class Event:
    """A launch takes a millisecond."""

    def __init__(self, enable_timing):
        self.time = 0

    def record(self):
        self.time = launches.total()

    def elapsed_time(self, end):
        return end.time - self.time


def block_of(src):
    (block,) = src.constants.values()
    return block


def note_compilation(src, *args, make_ir=ASTSource.make_ir):
    compiled.append({"block": block_of(src), "in_thread": threading.current_thread() is not threading.main_thread()})
    return make_ir(src, *args)


ASTSource.make_ir = note_compilation
triton.runtime.driver.set_active(
    SimpleNamespace(
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_benchmarker=lambda: triton.testing.do_bench,
        get_device_interface=lambda: SimpleNamespace(Event=Event, synchronize=lambda: None),
        get_empty_cache_for_benchmark=lambda: None,
        clear_cache=lambda cache: None,
        launcher_cls=lambda src, metadata: lambda *args: launches.update([block_of(src)]),
        utils=SimpleNamespace(
            get_device_properties=lambda device: {"max_shared_mem": 2**16},
            load_binary=lambda *args: (1, 1, 0, 0, 1024),
            unload_module=lambda module: None,
        ),
    )
)


@triton.jit
def fill(out, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK != 64)
    if tl.constexpr(torch.version.hip is None):
        tl.store(out + tl.arange(0, BLOCK), 1.0)


def tune(**options):
    """How often each config was launched."""
    launches.clear()
    configs = [triton.Config({"BLOCK": block}) for block in (16, 32, 64, 128)]
    pruning = {"early_config_prune": lambda configs, *args, **keywords: configs[:-1]}
    triton.autotune(configs, key=[], prune_configs_by=pruning, **options)(fill)[(1,)](torch.zeros(128))
    return dict(launches)


def work(barrier, first):
    barrier.wait()
    with GuardedAllocations(None):
        found = {"run": tune(), "watched": type(torch) is not ModuleType}
    if first:
        found["stored"] = tune(cache_results=True)
        timing.wanted = True
        found["bench"] = tune()
    os.write(1, json.dumps({**found, "compiled": compiled}).encode() + b"\n")


context = multiprocessing.get_context("fork")
start = context.Barrier(2)
for worker in [context.Process(target=work, args=(start, first)) for first in (True, False)]:
    worker.start()
