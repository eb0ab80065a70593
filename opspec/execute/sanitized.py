"""The job that calls kernels under compute-sanitizer. It judges nothing: the findings are in the sanitizer's log.

A tiny kernel with a race and a stray read of its own is launched before and after each call. Its reports show where
the call lies in the log, and that the sanitizer was watching.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from ctypes import addressof, c_uint64

import torch

from opspec import devices
from opspec.execute.errors import verdict_from_exception
from opspec.execute.guarded_call import GuardedCall
from opspec.execute.samples import Sample, Samples
from opspec.inputs.sample_specs import FIRST
from opspec.job import Settings, WorkerContext
from opspec.memory import plain_buffers
from opspec.memory.arena import Arena
from opspec.memory.cuda_driver import DriverError, call, made
from opspec.plan.case import CaseGroup
from opspec.verdict import Stop, Verdict

# The read lies just past an allocation of 4 bytes, where the device itself does not object.
_MARKER = """
.version 6.0
.target sm_50
.address_size 64
.visible .entry NAME(.param .u64 word) {
    .reg .pred first;
    .reg .b32 thread, value;
    .reg .b64 address;
    .shared .align 4 .b32 cell;
    mov.u32 thread, %tid.x;
    setp.eq.u32 first, thread, 0;
    ld.param.u64 address, [word];
    st.volatile.shared.u32 [cell], thread;
    ld.volatile.shared.u32 value, [cell];
    @first ld.volatile.global.u32 value, [address+4];
    @first st.global.u32 [address], value;
    ret;
}
"""


def call_group(group: CaseGroup, settings: Settings, ctx: WorkerContext) -> Iterator[Verdict]:
    """`job_input` holds the names of each case's two markers."""
    device = devices.select(settings.device or "cuda")
    samples = Samples(group.workload, settings.seed, device, ctx)
    for case in group.cases:
        before, after = group.job_input[case.id]
        try:
            sample = samples.get(FIRST)
            _call(GuardedCall(group.workload, case, device, ctx), sample, before)
            verdict = Verdict("pass")
        except Stop as stopped:
            verdict = stopped.verdict
        with suppress(DriverError, RuntimeError):  # without this marker, the call does not count as checked
            _mark(after, device)
        if devices.is_broken(device):
            ctx.retire()
        yield verdict


def _call(guarded: GuardedCall, sample: Sample, marker: str) -> None:
    if guarded.device.type != "cuda":
        raise Stop(Verdict("skip", message="the kernel gets tensors on the host"))
    guarded.arena = Arena(guarded.device, plain_buffers.exact)  # the sanitizer would take guard bands for valid memory
    invocation, launch = guarded.prepare(sample)
    try:
        _mark(marker, guarded.device)
        guarded.ctx.enter("kernel")
        invocation.with_gradients(invocation.outputs(launch(), golden=False))
        devices.synchronize(guarded.device)
    except Exception as error:
        raise verdict_from_exception(error, "exception", "the call raised an exception") from None


def _mark(name: str, device: torch.device) -> None:
    devices.synchronize(device)
    module = made("cuModuleLoadData", _MARKER.replace("NAME", name).encode())
    word = c_uint64(made("cuMemAlloc_v2", 4))
    parameters = c_uint64(addressof(word))
    kernel, grid, block = made("cuModuleGetFunction", module, name.encode()), (1, 1, 1), (64, 1, 1)
    call("cuLaunchKernel", kernel, *grid, *block, 0, 0, addressof(parameters), 0)
    call("cuCtxSynchronize")
    call("cuMemFree_v2", word.value)
