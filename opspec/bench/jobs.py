"""The jobs that check cases, and time and profile those which have passed."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from opspec import devices
from opspec.backends import timing as backend
from opspec.backends.python import framework_of
from opspec.bench import timer
from opspec.bench.record import KEY, Timing
from opspec.bench.timer import Measurement, Work
from opspec.compare.outputs import Counts
from opspec.containers import leaves
from opspec.execute.case import run_group
from opspec.execute.case_run import STATEFUL
from opspec.execute.errors import verdict_from_exception
from opspec.execute.guarded_call import GuardedCall
from opspec.execute.invocation import UPSTREAM, Invocation
from opspec.execute.samples import Sample, Samples
from opspec.inputs.generate import written_inputs
from opspec.inputs.sample_specs import sample_specs
from opspec.job import Phase, Settings, WorkerContext
from opspec.plan.case import Case, CaseGroup, Workload
from opspec.spec.op import KernelSpec, is_passed
from opspec.tensors import extent, fill_view
from opspec.verdict import Stop, Verdict, skip

GOLDEN = "\0golden"  # its name as a kernel, apart from those of any spec
PROFILED_LAUNCHES = 5
_goldens: dict[tuple[str, str], float | None] = {}  # a workload's cases may come in several groups


def check_group(group: CaseGroup, settings: Settings, ctx: WorkerContext) -> Iterator[Verdict]:
    backend.wanted = True  # a library may store what its autotuner chooses here, and use it when it is timed
    return run_group(group, settings, ctx)


def time_group(group: CaseGroup, settings: Settings, ctx: WorkerContext) -> Iterator[Verdict]:
    return _each(group, settings, ctx, _time)


def profile_group(group: CaseGroup, settings: Settings, ctx: WorkerContext) -> Iterator[Verdict]:
    return _each(group, settings, ctx, partial(_profile, Path(settings.options["folder"])))


def _each(
    group: CaseGroup, settings: Settings, ctx: WorkerContext, act: Callable[[GuardedCall, Sample], Any]
) -> Iterator[Verdict]:
    device, backend.wanted = devices.select(settings.device or "cpu"), True
    samples = Samples(group.workload, settings.seed, device, ctx)
    for case in group.cases:
        try:
            sample = samples.get(sample_specs(group.workload)[0])
            guarded = GuardedCall(group.workload, case, device, ctx)
            try:
                verdict = Verdict("pass", extra={KEY: act(guarded, sample)})
            finally:
                guarded.release()
        except Stop as stopped:
            verdict = stopped.verdict
            if verdict.status != "skip":
                ctx.retire()  # it may have corrupted the device, or the inputs that the next kernel shares
        yield verdict


def _work(guarded: GuardedCall, sample: Sample, phase: Phase) -> Work:
    invocation, launch = guarded.prepare(sample)
    written = written_inputs(guarded.workload)
    if invocation.leaves:
        if written & set(invocation.names):
            raise skip("the backward pass of an in-place kernel cannot be repeated")
        launch = partial(_with_backward, invocation, launch, phase == "golden")
    saved = [(t.data, t.detach().clone()) for name in written for _, t in leaves(invocation.values[name])]

    def restore() -> None:
        for view, original in saved:
            fill_view(view, original)

    # Other frameworks launch on streams of their own, which events on torch's stream do not bracket.
    on_stream = guarded.device.type != "cpu" and framework_of(guarded.kernel_spec.form) == "torch"
    return Work(launch, restore, partial(guarded.ctx.enter, phase), guarded.device, on_stream)


def _with_backward(invocation: Invocation, forward: Callable[[], Any], golden: bool) -> None:
    values = invocation.values
    outputs = invocation.outputs(forward(), golden)
    tracked = {name: t for name, t in outputs.items() if t.requires_grad and UPSTREAM + name in values}
    upstream = [values[UPSTREAM + name].to(t.dtype) for name, t in tracked.items()]
    torch.autograd.grad(list(tracked.values()), list(invocation.leaves.values()), upstream, allow_unused=True)


def _measurements(work: Work) -> tuple[list[Measurement], str | None]:
    """The first launch may compile or tune, and is reported only for an interpreter or simulator, which is slow."""
    backend.stand_in = None
    first = timer.by_host(work, 1)
    return (first, backend.stand_in) if backend.stand_in else (timer.measure(work), None)


def _time(guarded: GuardedCall, sample: Sample) -> dict[str, Any]:
    work = _work(guarded, sample, "kernel")
    try:
        try:
            measurements, stand_in = _measurements(work)
        except Exception as error:
            raise verdict_from_exception(error, "exception", "the kernel raised an exception") from None
        guarded.arena.inspect()
        # A kernel that goes wrong once it is warm, or tunes itself differently here, gets no time.
        guarded.run(sample, Counts(), again=True)
    except Stop as stopped:
        raise Stop(_when_repeated(stopped.verdict)) from None
    low, median, high = np.quantile([measurement.seconds for measurement in measurements], [0.2, 0.5, 0.8]).tolist()
    inputs = {name: value for name, value in sample.values.items() if is_passed(name)}
    return Timing(
        median_seconds=median,
        p20_seconds=low,
        p80_seconds=high,
        samples=len(measurements),
        clock="device" if work.on_stream and not stand_in else "host",
        bytes=_bytes(inputs) + _bytes(guarded.actual),
        stand_in=stand_in,
        host_bound=2 * sum(measurement.late for measurement in measurements) > len(measurements),
        golden_seconds=None if stand_in else _golden_seconds(guarded.workload, sample, guarded.device, guarded.ctx),
    ).model_dump()


def _when_repeated(verdict: Verdict) -> Verdict:
    if verdict.status != "fail":
        return verdict
    message = f"right at first, but wrong when called many times: {verdict.message}"
    return verdict._replace(kind="unstable" if verdict.kind in STATEFUL else verdict.kind, message=message)


def _bytes(values: dict[str, Any]) -> int:
    """An expanded tensor counts for what it really holds."""
    dense = (t for _, t in leaves(values) if t.layout == torch.strided)
    return sum(min(t.numel(), extent(t.shape, t.stride())) * t.element_size() for t in dense)


def _golden_seconds(workload: Workload, sample: Sample, device: torch.device, ctx: WorkerContext) -> float | None:
    """The golden as one more kernel, where this one runs. None if it cannot run there at the case's dtypes."""
    key = workload.op.key, f"{workload.key} on {device}"
    if workload.op.golden is None or not sample.oracle.reference.native:
        return None
    if key not in _goldens:
        op = replace(workload.op, kernels={GOLDEN: KernelSpec(GOLDEN, workload.op.golden, {}, ())})
        _goldens[key] = None
        try:
            guarded = GuardedCall(workload._replace(op=op), Case(workload.key, GOLDEN, {}), device, ctx)
            try:
                measurements, stand_in = _measurements(_work(guarded, sample, "golden"))
            finally:
                guarded.release()
            _goldens[key] = None if stand_in else float(np.median([each.seconds for each in measurements]))
        except (Exception, Stop):
            if devices.is_broken(device):
                ctx.retire()
    return _goldens[key]


def _profile(folder: Path, guarded: GuardedCall, sample: Sample) -> str:
    """Write a trace, and give its file's name."""
    case, work = guarded.case, _work(guarded, sample, "kernel")
    digest = hashlib.blake2b(case.id.encode(), digest_size=4).hexdigest()
    name = re.sub(r"[^\w=,+-]", "_", case.id)[:150] + f"-{digest}.json"

    def labelled() -> None:
        with torch.profiler.record_function(case.id):
            work.launch()

    backend.stand_in = None
    timer.by_host(work, 1)
    with torch.profiler.profile() as profiler:
        timer.take(work._replace(launch=labelled), 1 if backend.stand_in else PROFILED_LAUNCHES)
        guarded.ctx.enter("load")  # what is left is the profiler's time, not the kernel's
    (folder / name).unlink(missing_ok=True)
    profiler.export_chrome_trace(str(folder / name))
    if not (folder / name).exists():  # the profiler only logs that
        raise skip(f"the profiler could not write to {folder}")
    return name
