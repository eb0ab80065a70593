"""Work that a kernel launches on another CUDA stream than its caller's, without waiting or without joining.

The kernel is called on a side stream whose inputs arrive late, and its outputs are copied on that stream at once.
"""

from __future__ import annotations

from functools import cache

import torch
from torch import Tensor

from opspec import devices
from opspec.backends.python import framework_of
from opspec.compare.outputs import Counts
from opspec.execute.case_run import CaseRun
from opspec.execute.guarded_call import GuardedCall
from opspec.execute.samples import Sample
from opspec.inputs.sample_specs import AGAIN, FIRST, is_large
from opspec.memory import cuda_driver
from opspec.tensors import Values, bits, by_storage, mapped
from opspec.verdict import Stop, stop

CALLS = 4  # work that is not joined may still finish in time now and then
FIRST_DELAY, LONGEST_DELAY = 4_000_000, 64_000_000  # cycles of the GPU's clock: about 2 and 32 ms
_side_stream = cache(torch.cuda.Stream)


def chooses_its_stream(run: CaseRun) -> bool:
    """opspec itself launches the other forms, and the other frameworks have streams of their own."""
    if not (run.settings.deep and run.first_call and cuda_driver.drives(run.first_call.device)):
        return False
    form, workload = run.kernel_spec.form, run.workload
    in_torch = form.backend == "python" and framework_of(form) == "torch"
    return in_torch and workload.variant in ("base", "grad") and not (workload.op.raises or is_large(workload))


def call_on_side_stream(run: CaseRun) -> None:
    delay = FIRST_DELAY
    for turn in range(CALLS):
        call = _LateCall(run.workload, run.case, run.device, run.ctx)
        try:
            # In turns, so that memory which is used again does not hold the right answer already.
            sample = run.samples.get(AGAIN if turn % 2 else FIRST)
            failure = call.failure(sample, delay, delays_default_stream=turn % 2 == 1)
            if failure and not devices.is_broken(run.device):
                call.run(sample, Counts())  # the stream is to blame only if an ordinary call is right
        except Stop as stopped:
            if devices.is_broken(run.device):
                raise
            run.note("streams were not checked: " + stopped.verdict.message.partition("\n")[0])
            return
        finally:
            call.release()
        if failure:
            raise failure
        if not call.returned_in_time:
            delay = min(4 * delay, LONGEST_DELAY)


def _storages(values: Values) -> list[Tensor]:
    """As bytes, which autograd does not watch."""
    firsts = (group[0][1] for group in by_storage(values))
    return [torch.zeros(0, dtype=torch.uint8, device=t.device).set_(t.untyped_storage()) for t in firsts if t.is_cuda]


class _LateCall(GuardedCall):
    """What the kernel allocates is not poisoned here: that would be work on the side stream that it cannot know of."""

    returned_in_time = False  # before the inputs had arrived

    def failure(self, sample: Sample, delay: int, delays_default_stream: bool) -> Stop | None:
        """Work on the default stream comes too early for the inputs or, if that is delayed longer, too late."""
        with torch.cuda.stream(_side_stream(self.device)):
            invocation, launch = self.prepare(sample)
            given = [(raw, raw.clone()) for raw in _storages({**invocation.values, **invocation.filled})]
            self.ctx.enter("kernel")
            for raw, _ in given:
                raw.zero_()  # a valid index, so that a kernel that reads too early seldom breaks the device
            devices.synchronize(self.device)
            if delays_default_stream:
                with torch.cuda.stream(torch.cuda.default_stream(self.device)):
                    torch.cuda._sleep(2 * delay)
            torch.cuda._sleep(delay)
            for raw, data in given:
                raw.copy_(data)
            arrival = torch.cuda.current_stream().record_event()
            try:
                outputs = invocation.with_gradients(invocation.outputs(launch(), golden=False))
                copies = mapped(lambda t: t.detach().clone(), outputs)
                self.returned_in_time = not arrival.query()
                devices.synchronize(self.device)
            except Exception as error:
                return _blamed(self._failure(error), late=False)
        self.ctx.enter("golden")
        try:
            self._judge(copies, sample, Counts())
        except Stop as stopped:
            dense = (name for name, t in copies.items() if t.layout == torch.strided)
            return _blamed(stopped, any(not torch.equal(bits(copies[n]), bits(outputs[n].detach())) for n in dense))
        return None


def _blamed(stopped: Stop, late: bool) -> Stop:
    if stopped.verdict.status != "fail":
        raise stopped
    if late:
        what = "its output changed after the caller's stream had read it"
        advice = "Launch on the current stream, or make that wait for the other before returning."
    else:
        what = "it did not wait for inputs that the caller's stream was still writing"
        advice = "Launch on the current stream, or make the other wait for that first."
    message = f"the kernel works on another stream than its caller's: {what}\n{advice}\n{stopped.verdict.message}"
    return stop("race", message, "another stream")
