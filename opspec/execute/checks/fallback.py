"""A wrapper that falls back to torch is right, and yet the Triton kernel behind it was not tested."""

from __future__ import annotations

from functools import cache

from opspec.backends import launching
from opspec.execute.case_run import CaseRun
from opspec.execute.loading import Loaded, load_golden, load_kernel
from opspec.expr.names import package_of
from opspec.expr.reach import Reach, is_outside_torch
from opspec.spec.op import KernelSpec
from opspec.tensors import CPU
from opspec.verdict import skip


def _requires_triton(kernel: KernelSpec) -> bool:
    return "triton" in map(package_of, kernel.requires)


def launched_nothing(run: CaseRun) -> bool:
    wrapper = run.kernel_spec.form.backend == "python" and _requires_triton(run.kernel_spec)
    return wrapper and not run.launched and run.has_data()


@cache
def _reached(loaded: Loaded) -> tuple[bool, bool]:
    """Whether its code leads to a Triton kernel, and whether to a compiler or graph that could launch it unseen."""
    reach = Reach(loaded.callables, lambda module: is_outside_torch(module) and package_of(module) != "triton")
    values = reach.values.values()
    triton = any(launching.is_triton_kernel(value) for value in values)
    compiled = any(str(getattr(type(value), "__module__", "")).startswith("torch._dynamo") for value in values)
    return triton, compiled or getattr(loaded.kernel, "traced", False) or bool(reach.attributes & {"compile", "replay"})


def _is_the_reason(run: CaseRun) -> bool:
    """Whether nothing else in the spec can be what requires Triton."""
    op = run.workload.op
    if "--kernel" in op.source or sum(map(_requires_triton, op.kernels.values())) > 1:
        return False
    return not op.golden or (op.golden.backend != "triton" and not _reached(load_golden(op, run.samples.device))[0])


def skip_if_fallback(run: CaseRun) -> None:
    triton, indirect = _reached(load_kernel(run.workload.op, run.case.kernel, run.device))
    if not (indirect and run.device != CPU) and (triton or _is_the_reason(run)):
        raise skip("the kernel requires Triton, but launched no Triton kernel: only its fallback was tested")
