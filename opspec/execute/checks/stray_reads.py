"""On a GPU, reads outside a tensor whose value is never used. Guard bands cannot show them, but a page fault does."""

from __future__ import annotations

from functools import partial

from opspec import devices
from opspec.compare.outputs import Counts
from opspec.execute.case_run import CaseRun
from opspec.execute.loading import load_kernel
from opspec.inputs.sample_specs import is_large
from opspec.memory import cuda_driver, plain_buffers
from opspec.memory.arena import Arena
from opspec.verdict import Stop, skip, stop


def may_read_unseen(run: CaseRun) -> bool:
    """Other values seldom lead to other addresses, so the value variants are left out."""
    if not (run.settings.deep and cuda_driver.drives(run.device)):
        return False
    workload, on_host = run.workload, load_kernel(run.workload.op, run.case.kernel, run.device).host
    return not (on_host or workload.values or workload.op.raises or is_large(workload))


def call_beside_fences(run: CaseRun) -> None:
    assert run.first
    for at_end, side in ((True, "past the end"), (False, "before the start")):
        guarded = run.new_call()
        guarded.arena = Arena(guarded.device, partial(plain_buffers.fenced, at_end))
        try:
            guarded.run(run.first, Counts())
        except Stop as stopped:
            first = stopped.verdict.message.partition("\n")[0]
            if not devices.is_broken(run.device):
                run.note(f"discarded reads were not looked for: {first}")
                return
            if not _is_page_fault():  # such as a load that needs more alignment than these buffers have
                run.ctx.retire()
                raise skip(f"it passes, but not beside unmapped memory, where reads are checked: {first}") from None
            message = f"the kernel reads {side} of a tensor, though its results are right"
            detail = "It faults when no memory lies there. --sanitize names the line."
            raise stop("overread", f"{message}\n{detail}", f"discarded read {side}", "launch_check") from None
        finally:
            guarded.release()


def _is_page_fault() -> bool:
    try:
        cuda_driver.call("cuCtxSynchronize")
    except cuda_driver.DriverError as error:
        return error.status == cuda_driver.ILLEGAL_ADDRESS
    return False
