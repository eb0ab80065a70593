"""The same kernel. Loading this file makes the worker note how much device memory each comparison takes."""

from pathlib import Path

import torch
from cases import DEVICE
from kernels import silu  # noqa: F401

from opspec.execute import guarded_call
from opspec.memory.arena import Arena


def watched(compare):
    def run(*args, **keywords):
        if DEVICE == "cuda":
            torch.cuda.reset_peak_memory_stats()
            before = torch.cuda.memory_allocated()
        result = compare(*args, **keywords)
        peak = torch.cuda.max_memory_allocated() - before if DEVICE == "cuda" else 0
        with Path(__file__).with_name("peaks.txt").open("a") as file:
            print(compare.__name__, peak, file=file)
        return result

    return run


guarded_call.compare_outputs = watched(guarded_call.compare_outputs)
Arena.inspect = watched(Arena.inspect)
