"""A golden that gives another result each time says nothing of a kernel, even of one that happens to match it."""

from __future__ import annotations

import ctypes
import random
from collections import Counter
from functools import cache

import numpy as np
import torch
from torch import Tensor

from opspec.compare.settings import is_only_checked
from opspec.execute.errors import verdict_from_exception
from opspec.execute.loading import Loaded
from opspec.expr.reach import Reach, is_outside_torch
from opspec.oracle.reference import Reference, run_golden
from opspec.plan.case import Workload
from opspec.tensors import CPU, computable, same
from opspec.verdict import stop

ELEMENTS, MAX_CALLS = 256, 8  # a small result may repeat by chance, so the golden is called until this many are seen
TRIED_SAMPLES = 16  # for each dtype and attrs, of a golden whose generator cannot be watched
ROUNDING = 1e-9  # a device may sum in another order each time, which moves a float64 result by less than this
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState, torch.Generator)
_MAKERS = frozenset(map(id, (random, np.random.default_rng, *_GENERATORS)))
_NUMPY = np.random.get_bit_generator()  # type: ignore[attr-defined]
_NUMPY_STATE = (ctypes.c_char * (624 * 4 + 4)).from_address(_NUMPY.ctypes.state_address)  # its words and its position
_tried: Counter[tuple[str, str, str]] = Counter()
_random: dict[tuple[str, str, str], str] = {}  # the output that varied


def generator_states(device: torch.device) -> list[bytes]:
    """NumPy's is read from memory, since `get_state` takes a tenth of a small case's time."""
    states = [_NUMPY_STATE.raw, _raw(torch.default_generator.get_state())]
    if device != CPU and hasattr(module := torch.get_device_module(device), "get_rng_state"):
        states.append(module.get_rng_state(device).numpy().tobytes())
    return states


def _raw(state: Tensor) -> bytes:
    return (ctypes.c_char * state.nbytes).from_address(state.data_ptr()).raw


@cache
def _has_other_generator(golden: Loaded) -> bool:
    """Python's, or one of its own."""
    reached = Reach(golden.callables, is_outside_torch).values
    return not _MAKERS.isdisjoint(reached) or any(issubclass(type(each), _GENERATORS) for each in reached.values())


def refuse_if_random(
    workload: Workload, golden: Loaded, reference: Reference, before: list[bytes], device: torch.device
) -> None:
    """`before` holds the generators' states from before the golden gave `reference`."""
    after, unwatched = generator_states(device), _has_other_generator(golden)
    if after == before and not (unwatched or _random):
        return
    key = workload.op.key, workload.dtype, repr(workload.attrs)
    settings = {output.name: output for output in workload.op.outputs}
    compared = {name: t for name, t in reference.expected.items() if t.numel() and not is_only_checked(name, settings)}
    suspect = after != before or (unwatched and _tried[key] < TRIED_SAMPLES)
    if compared and suspect and key not in _random:
        _tried[key] += 1
        for _ in range(min(MAX_CALLS, -(-ELEMENTS // min(t.numel() for t in compared.values())))):
            try:
                again = run_golden(reference.golden, reference.values, reference.precision)
            except Exception as error:
                raise verdict_from_exception(error, "golden", "the golden failed on a second call") from None
            if varied := next((name for name, t in compared.items() if _differ(t, again[name])), None):
                _random[key] = varied
            if varied or (generator_states(device) == after and not unwatched):  # the latter: it seeds itself
                break
    if key in _random:
        advice = "Give the spec `random: true` to compare distributions. Or seed the golden, or use a `check`."
        raise stop(
            "golden", f"the golden is random: its {_random[key]} differs between calls on the same inputs\n{advice}"
        )


def _differ(one: Tensor, other: Tensor) -> bool:
    if one.shape != other.shape:
        return True
    one, other = computable(one), computable(other)
    equal = same(one, other)
    if one.dtype in (torch.float64, torch.complex128):
        equal |= (one - other).abs() <= ROUNDING * one.abs().nan_to_num(0.0, 0.0).max()
    return not equal.all()
