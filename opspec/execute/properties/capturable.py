"""`capturable`: a CUDA graph of the call replays rightly once new inputs are in its buffers."""

from __future__ import annotations

import gc
from collections.abc import Callable
from typing import Any

import torch

from opspec import devices
from opspec.backends.python import framework_of
from opspec.compare.outputs import Counts
from opspec.containers import mapped
from opspec.execute.case_run import STATEFUL, CaseRun
from opspec.execute.errors import verdict_from_exception
from opspec.execute.guarded_call import GuardedCall
from opspec.execute.invocation import Invocation
from opspec.execute.samples import Sample
from opspec.inputs.sample_specs import AGAIN
from opspec.verdict import Stop, Verdict, skip

WARM_UPS = 2
_failed: list[object] = []  # calls whose capture was cut short; to free their graphs could end the process


def check(run: CaseRun) -> None:
    assert run.first
    form = run.kernel_spec.form
    if run.device.type != "cuda":
        raise skip("it needs a CUDA device")
    if form.backend not in ("python", "triton", "cuda") or framework_of(form) != "torch":
        raise skip("opspec does not launch this form or framework on torch's stream")
    if run.workload.grad or run.workload.op.random:
        raise skip("opspec captures no backward pass and no random op")
    new = run.samples.get(AGAIN)
    run.call(new)  # if it is wrong on these inputs anyway, the graph is not at fault
    # One stream does everything, since the default stream cannot be captured, and arguments may name the current one.
    devices.synchronize(run.device)
    with torch.cuda.stream(torch.cuda.Stream(run.device)):
        call = _GraphCall(run.workload, run.case, run.device, run.ctx)
        try:
            call.capture(run.first, new)
            _replay_twice(call, new)
        finally:
            if call not in _failed:
                call.release()


def _replay_twice(call: _GraphCall, new: Sample) -> None:
    for which in ("replay", "second replay"):
        if verdict := call.wrong_result(new):
            call.replays = False
            if call.wrong_result(new):
                raise skip("it can be launched only once on the same `args`, as when they clear an output")
            message = f"not capturable: the {which} of its CUDA graph is wrong on new inputs: {verdict.message}"
            raise Stop(verdict._replace(kind="property", message=message, cause=f"wrong {which}"))


class _GraphCall(GuardedCall):
    """After `capture`, `run` replays the graph in the place of the kernel."""

    replays = True

    def capture(self, old: Sample, new: Sample) -> None:
        """The call is bound to `new`, but until the first replay its buffers hold `old`."""
        self.invocation, self.launch = super().prepare(new)
        # Python numbers are rightly frozen into a graph, and the old tensors may not suit the new numbers.
        same_numbers = len({repr(mapped(lambda t: None, sample.values)) for sample in (old, new)}) == 1
        self.ctx.enter("kernel")
        for _ in range(WARM_UPS):
            self._load(old if same_numbers else new)
            try:
                self.launch()
                devices.synchronize(self.device)
            except Exception as error:
                raise verdict_from_exception(error, "exception", "the kernel raised an exception on a stream") from None
        self._load(old)
        self.graph = torch.cuda.CUDAGraph()
        try:
            self.returned = _captured(self.graph, self.launch)
            devices.synchronize(self.device)  # work that escaped the graph must be done before the inputs change
        except BaseException as error:
            _failed.append(self)
            self.ctx.retire()  # torch's allocator and generator may still take the capture to be running
            raise verdict_from_exception(error, "property", "not capturable: the capture failed") from None

    def wrong_result(self, sample: Sample) -> Verdict | None:
        try:
            self.run(sample, Counts())
        except Stop as stopped:
            if stopped.verdict.kind not in STATEFUL:
                raise
            return stopped.verdict
        return None

    def _load(self, sample: Sample) -> None:
        if self.arena.refill(sample.values) is None:
            raise skip("the inputs' shapes or strides change with their values")
        devices.synchronize(self.device)

    def prepare(self, sample: Sample, again: bool = False) -> tuple[Invocation, Callable[[], Any]]:
        self._load(sample)
        return self.invocation, self._replay if self.replays else self.launch

    def _replay(self) -> Any:
        self.graph.replay()
        return self.returned


def _captured(graph: torch.cuda.CUDAGraph, launch: Callable[[], Any]) -> Any:
    """Raises the kernel's own exception, and not the one with which an invalid capture then ends."""
    collects, raised = gc.isenabled(), None
    gc.disable()  # to free another call's graph or memory would invalidate the capture
    try:
        with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
            try:
                return launch()
            except BaseException as error:
                raised = error
                raise
    except RuntimeError as error:
        raise raised or error from None
    finally:
        if collects:
            gc.enable()
