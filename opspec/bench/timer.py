"""Times launches, each from a cold cache."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from time import perf_counter
from typing import Any, NamedTuple

import torch

from opspec import devices

# On a device these are the figures of Triton's do_bench, so that the two can be compared.
WARM_SECONDS, MEASURE_SECONDS = 0.025, 0.1
DEVICE_FLUSH_BYTES, HOST_FLUSH_BYTES = 256 << 20, 64 << 20
MIN_MEASUREMENTS, MAX_MEASUREMENTS = 7, 1000
RESOLUTION = 1e-9


class Work(NamedTuple):
    launch: Callable[[], Any]
    restore: Callable[[], None]  # puts back the inputs that a launch overwrites; never timed
    alive: Callable[[], None]  # restarts the timeout, which is for one launch
    device: torch.device
    on_stream: bool  # device events can bracket it


class Measurement(NamedTuple):
    seconds: float
    late: bool = False  # the device had reached the start event while the host was still launching


@cache
def _flush_buffer(device: torch.device) -> torch.Tensor:
    size = HOST_FLUSH_BYTES if device.type == "cpu" else DEVICE_FLUSH_BYTES
    return torch.zeros(size // 4, dtype=torch.int32, device=device)


def _flush_cache(work: Work) -> None:
    work.alive()
    work.restore()
    if work.device.type == "cpu":
        _flush_buffer(work.device).add_(1)  # on a CPU a large fill would bypass the caches
    else:
        _flush_buffer(work.device).zero_()


def by_host(work: Work, count: int) -> list[Measurement]:
    measurements = []
    for _ in range(count):
        _flush_cache(work)
        devices.synchronize(work.device)
        start = perf_counter()
        work.launch()
        devices.synchronize(work.device)
        measurements.append(Measurement(max(perf_counter() - start, RESOLUTION)))
    return measurements


def by_events(work: Work, count: int) -> list[Measurement]:
    """The host queues a launch while the device is still flushing, so that its own overhead is not counted."""
    event, launch = torch.get_device_module(work.device).Event, work.launch
    pairs = [(event(enable_timing=True), event(enable_timing=True)) for _ in range(count)]
    late = []
    for start, end in pairs:
        _flush_cache(work)
        start.record()
        launch()
        end.record()
        late.append(start.query())
    for _, end in pairs:
        work.alive()
        end.synchronize()
    seconds = [max(start.elapsed_time(end) / 1000, RESOLUTION) for start, end in pairs]
    return list(map(Measurement, seconds, late))


def take(work: Work, count: int) -> list[Measurement]:
    return (by_events if work.on_stream else by_host)(work, count)


def measure(work: Work) -> list[Measurement]:
    """Warm up in ever longer rounds; the last tells how many measurements fit in the time allowed."""
    count, began = 1, perf_counter()
    while True:
        start = perf_counter()
        take(work, count)
        now = perf_counter()
        if now - began >= WARM_SECONDS:
            fitting = int(count * MEASURE_SECONDS / (now - start))
            return take(work, min(max(fitting, MIN_MEASUREMENTS), MAX_MEASUREMENTS))
        count *= 2
