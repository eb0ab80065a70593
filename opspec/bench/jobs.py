"""The jobs that time and profile cases which have passed."""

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

from opspec.backends import timing as backend
from opspec.bench import clocks
from opspec.bench.clocks import Sample, Work
from opspec.bench.timing import KEY, Timing
from opspec.inputs.make import written_inputs
from opspec.inputs.recipes import recipes
from opspec.judge.outputs import Tally
from opspec.plan.case import Case, Cell, Unit
from opspec.run import devices
from opspec.run.attempt import Attempt
from opspec.run.blame import blamed
from opspec.run.call import UPSTREAM, Invocation
from opspec.run.job import Host, Phase, Settings
from opspec.run.trials import Trial, Trials
from opspec.run.unit import STATEFUL
from opspec.spec.model import Subject, is_passed
from opspec.tensors import extent, fill_view, leaves
from opspec.verdict import Stop, Verdict, skip

GOLDEN = "\0golden"  # its name as a kernel, apart from those of any spec
PROFILED_LAUNCHES = 5
_goldens: dict[tuple[str, str], float | None] = {}  # a cell's cases may come in several units


def time_unit(unit: Unit, settings: Settings, host: Host) -> Iterator[Verdict]:
    return _each(unit, settings, host, _time)


def profile_unit(unit: Unit, settings: Settings, host: Host) -> Iterator[Verdict]:
    return _each(unit, settings, host, partial(_profile, Path(settings.options["folder"])))


def _each(unit: Unit, settings: Settings, host: Host, act: Callable[[Attempt, Trial], Any]) -> Iterator[Verdict]:
    device = devices.select(settings.device or "cpu")
    trials = Trials(unit.cell, settings.seed, device, host)
    for case in unit.cases:
        try:
            trial = trials.get(recipes(unit.cell)[0])
            attempt = Attempt(unit.cell, case, device, host)
            try:
                verdict = Verdict("pass", extra={KEY: act(attempt, trial)})
            finally:
                attempt.release()
        except Stop as stopped:
            verdict = stopped.verdict
            if verdict.status != "skip":
                host.retire()  # it may have spoiled the device, or the inputs that the next kernel shares
        yield verdict


def _work(attempt: Attempt, trial: Trial, phase: Phase) -> Work:
    invocation, launch = attempt.prepare(trial)
    written = written_inputs(attempt.cell)
    if invocation.leaves:
        if written & set(invocation.names):
            raise skip("the backward pass of an in-place kernel cannot be repeated")
        launch = partial(_with_backward, invocation, launch, phase == "golden")
    saved = [(t.data, t.detach().clone()) for name in written for _, t in leaves(invocation.values[name])]

    def restore() -> None:
        for view, original in saved:
            fill_view(view, original)

    on_stream = attempt.device.type != "cpu" and backend.on_torch_stream(attempt.subject.form)
    return Work(launch, restore, partial(attempt.host.enter, phase), attempt.device, on_stream)


def _with_backward(invocation: Invocation, forward: Callable[[], Any], golden: bool) -> None:
    values = invocation.values
    outputs = invocation.outputs(forward(), golden)
    tracked = {name: t for name, t in outputs.items() if t.requires_grad and UPSTREAM + name in values}
    upstream = [values[UPSTREAM + name].to(t.dtype) for name, t in tracked.items()]
    torch.autograd.grad(list(tracked.values()), list(invocation.leaves.values()), upstream, allow_unused=True)


def _samples(work: Work) -> tuple[list[Sample], str | None]:
    """The first launch may compile or tune, and counts only where more would be slow and tell nothing."""
    backend.stand_in = None
    first = clocks.by_host(work, 1)
    return (first, backend.stand_in) if backend.stand_in else (clocks.measure(work), None)


def _time(attempt: Attempt, trial: Trial) -> dict[str, Any]:
    work = _work(attempt, trial, "kernel")
    try:
        try:
            samples, stand_in = _samples(work)
        except Exception as error:
            raise blamed(error, "exception", "the kernel raised an exception") from None
        attempt.arena.inspect()
        # A kernel that goes wrong once it is warm, or tunes itself differently here, has earned no time.
        attempt.run(trial, Tally(), again=True)
    except Stop as stopped:
        raise Stop(_when_repeated(stopped.verdict)) from None
    low, median, high = np.quantile([sample.seconds for sample in samples], [0.2, 0.5, 0.8]).tolist()
    return Timing(
        median_seconds=median,
        p20_seconds=low,
        p80_seconds=high,
        samples=len(samples),
        clock="device" if work.on_stream and not stand_in else "host",
        bytes=_bytes({name: value for name, value in trial.values.items() if is_passed(name)}) + _bytes(attempt.got),
        stand_in=stand_in,
        host_bound=2 * sum(sample.late for sample in samples) > len(samples),
        golden_seconds=None if stand_in else _golden_seconds(attempt.cell, trial, attempt.device, attempt.host),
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


def _golden_seconds(cell: Cell, trial: Trial, device: torch.device, host: Host) -> float | None:
    """The golden as one more kernel, where this one runs. None if it cannot run there at the case's dtypes."""
    key = cell.op.key, f"{cell.key} on {device}"
    if cell.op.golden is None or not trial.oracle.reference.own:
        return None
    if key not in _goldens:
        op = replace(cell.op, subjects={GOLDEN: Subject(GOLDEN, cell.op.golden, {}, ())})
        _goldens[key] = None
        try:
            attempt = Attempt(cell._replace(op=op), Case(cell.key, GOLDEN, {}), device, host)
            try:
                samples, stand_in = _samples(_work(attempt, trial, "golden"))
            finally:
                attempt.release()
            _goldens[key] = None if stand_in else float(np.median([sample.seconds for sample in samples]))
        except (Exception, Stop):
            if devices.is_broken(device):
                host.retire()
    return _goldens[key]


def _profile(folder: Path, attempt: Attempt, trial: Trial) -> str:
    """Write a trace, and give its file's name."""
    case, work = attempt.case, _work(attempt, trial, "kernel")
    digest = hashlib.blake2b(case.id.encode(), digest_size=4).hexdigest()
    name = re.sub(r"[^\w=,+-]", "_", case.id)[:150] + f"-{digest}.json"

    def labelled() -> None:
        with torch.profiler.record_function(case.id):
            work.launch()

    backend.stand_in = None
    clocks.by_host(work, 1)
    with torch.profiler.profile() as profiler:
        clocks.take(work._replace(launch=labelled), 1 if backend.stand_in else PROFILED_LAUNCHES)
        attempt.host.enter("load")  # what is left is the profiler's time, not the kernel's
    (folder / name).unlink(missing_ok=True)
    profiler.export_chrome_trace(str(folder / name))
    if not (folder / name).exists():  # the profiler only logs that
        raise skip(f"the profiler could not write to {folder}")
    return name
