"""Work that a kernel launches on another CUDA stream than its caller's, without waiting or without joining.

The kernel is called on a side stream whose inputs arrive late, and its outputs are copied on that stream at once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor

from opspec import devices
from opspec.backends.python import framework_of
from opspec.compare.outputs import Counts
from opspec.containers import Values, by_storage
from opspec.execute.case_run import CaseRun
from opspec.execute.guarded_call import GuardedCall
from opspec.execute.invocation import Invocation
from opspec.execute.samples import Sample
from opspec.inputs.sample_specs import AGAIN, FIRST, is_large
from opspec.memory import cuda_driver
from opspec.oracle.reference import Outputs
from opspec.tensors import bits
from opspec.verdict import Stop, stop

CALLS = 4  # work on a stream that could not be delayed may finish in time by chance
FIRST_DELAY, LONGEST_DELAY = 4_000_000, 64_000_000  # cycles of the GPU's clock: about 2 and 32 ms
_side_stream = cache(torch.cuda.Stream)


def chooses_its_stream(run: CaseRun) -> bool:
    """opspec itself launches the other forms, and the other frameworks have streams of their own."""
    if not (run.settings.deep and cuda_driver.drives(run.device)):
        return False
    form, workload = run.kernel_spec.form, run.workload
    in_torch = form.backend == "python" and framework_of(form) == "torch"
    return in_torch and workload.variant in ("base", "grad") and not (workload.op.raises or is_large(workload))


def call_on_side_stream(run: CaseRun) -> None:
    if run.workload.op.random:
        run.note("streams were not checked: one draw of a random kernel cannot be judged")
        return
    delay = FIRST_DELAY
    for turn in range(CALLS):
        late = _LateCall(run, delay, delays_others=turn % 2 == 1)
        try:
            # In turns, so that memory which is used again does not hold the right answer already.
            sample = run.samples.get(AGAIN if turn % 2 else FIRST)
            failure = late.failure(sample)
            if failure and not devices.is_broken(run.device):  # the stream is to blame only if this call is right
                run.new_call().run(sample, Counts())
        except Stop as stopped:
            if devices.is_broken(run.device):
                raise
            run.note("streams were not checked: " + stopped.verdict.message.partition("\n")[0])
            return
        if failure:
            raise failure
        if not late.returned_in_time:
            delay = min(4 * delay, LONGEST_DELAY)


def _storages(values: Values) -> list[Tensor]:
    """As bytes, which autograd does not watch."""
    firsts = (group[0][1] for group in by_storage(values))
    return [torch.zeros(0, dtype=torch.uint8, device=t.device).set_(t.untyped_storage()) for t in firsts if t.is_cuda]


@contextmanager
def _delaying_others(side: torch.cuda.Stream, delay: int) -> Iterator[None]:
    """Holds up the default stream, and each other stream when Python code first switches to it."""
    switch: Any = torch.cuda.StreamContext
    enter, delayed = switch.__enter__, {side.cuda_stream}

    def entered(context: Any) -> None:
        enter(context)
        if torch.compiler.is_compiling() or torch.cuda.is_current_stream_capturing():
            return
        if (stream := torch.cuda.current_stream().cuda_stream) not in delayed:
            delayed.add(stream)
            torch.cuda._sleep(delay)

    switch.__enter__ = entered
    try:
        with torch.cuda.stream(torch.cuda.default_stream()):
            pass
        yield
    finally:
        switch.__enter__ = enter


class _LateCall(GuardedCall):
    """Work on other streams comes too early for the inputs or, if those streams are delayed longer, too late."""

    def __init__(self, run: CaseRun, delay: int, delays_others: bool) -> None:
        super().__init__(run.workload, run.case, run.device, run.ctx)
        self.arena.adopts = False  # poison would be work on the side stream, which the kernel cannot know of
        self.delay, self.delays_others = delay, delays_others
        self.returned_in_time = False  # before the inputs had arrived
        self._copies: list[tuple[Tensor, Tensor]] = []

    def _results(self, invocation: Invocation, launch: Callable[[], Any]) -> Outputs:
        given = [(raw, raw.clone()) for raw in _storages({**invocation.values, **invocation.filled})]
        for raw, _ in given:
            raw.zero_()  # a valid index, so that a kernel that reads too early seldom breaks the device
        devices.synchronize(self.device)
        side = _side_stream(self.device)
        with torch.cuda.stream(side), _delaying_others(side, 2 * self.delay) if self.delays_others else nullcontext():
            try:
                torch.cuda._sleep(self.delay)
                for raw, data in given:
                    raw.copy_(data)
                arrival = torch.cuda.current_stream().record_event()
                outputs = super()._results(invocation, launch)
                copies = {name: t.detach().clone() for name, t in outputs.items()}
                self.returned_in_time = not arrival.query()
            finally:
                devices.synchronize(self.device)
        self._copies = [(outputs[name].detach(), t) for name, t in copies.items() if t.layout == torch.strided]
        return copies

    def failure(self, sample: Sample) -> Stop | None:
        try:
            self.run(sample, Counts())
        except Stop as stopped:
            if stopped.verdict.status != "fail":
                raise
            if any(not torch.equal(bits(t), bits(copy)) for t, copy in self._copies):
                what = "its output changed after the caller's stream had read it"
                advice = "Launch on the current stream, or make that wait for the other before returning."
            else:
                what = "it did not wait for inputs that the caller's stream was still writing"
                advice = "Launch on the current stream, or make the other wait for that first."
            message = f"the kernel works on another stream than its caller's: {what}"
            return stop("race", f"{message}\n{advice}\n{stopped.verdict.message}", "another stream", "launch_check")
        return None
