"""`opcheck`: `torch.library.opcheck` on each custom op that the call reaches, with the arguments of its first use."""

from __future__ import annotations

import traceback
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from opspec import devices
from opspec.containers import leaves, mapped
from opspec.execute.case_run import CaseRun
from opspec.execute.errors import verdict_from_exception
from opspec.tensors import computable
from opspec.verdict import Stop, skip

_TORCHS_OWN = ("aten", "prim", "prims", "profiler", "inductor", "streams")
Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class _GradMode(TorchFunctionMode):
    """Below autograd, where ops are recorded, grad mode is off whatever it was for the caller."""

    enabled = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.enabled = torch.is_grad_enabled() and isinstance(func, torch._ops.OpOverload | torch._ops.OpOverloadPacket)
        try:
            return func(*args, **(kwargs or {}))
        finally:
            self.enabled = False


class _Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.grad_mode = _GradMode()
        self.calls: dict[Any, Arguments] = {}

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.namespace not in _TORCHS_OWN and func not in self.calls:
            self.calls[func] = _copied((args, kwargs or {}), self.grad_mode.enabled)
        return func(*args, **(kwargs or {}))


def _copied(arguments: Arguments, tracked: bool = False) -> Arguments:
    def copy(t: Tensor) -> Tensor:
        made = t.detach().clone()
        if t.layout == torch.strided and not t.is_quantized:  # a fake function may be wrong only for these strides
            made.set_(t.untyped_storage().clone(), t.storage_offset(), t.shape, t.stride())
        return made.requires_grad_(tracked and t.requires_grad)

    copies: Arguments = mapped(copy, arguments)
    return copies


def check(run: CaseRun) -> None:
    assert run.first
    guarded, recorder = run.new_call(), _Recorder()
    if getattr(guarded.loaded.kernel, "traced", False):
        raise skip("the spec compiles the kernel, which hides its ops")
    if run.device.type != "cpu" and not hasattr(torch.get_device_module(run.device), "get_rng_state"):
        raise skip(f"opcheck needs torch.{run.device.type}.get_rng_state, which the device's plug-in lacks")
    try:
        invocation, launch = guarded.prepare(run.first)
        run.ctx.enter("kernel")
        with recorder.grad_mode, recorder:
            invocation.with_gradients(invocation.outputs(launch(), golden=False))
        devices.synchronize(run.device)
    except Exception as error:
        stopped = verdict_from_exception(error, "exception", "the kernel cannot run while its ops are recorded")
        raise stopped if stopped.verdict.kind == "memory" else skip(stopped.verdict.message) from None
    finally:
        guarded.release()
    if not recorder.calls:
        raise skip("the call reaches no custom op")
    skips = []
    for op, arguments in recorder.calls.items():
        try:
            _opcheck(op, arguments, run)
        except Stop as stopped:
            if stopped.verdict.status != "skip":
                raise
            skips.append(stopped)  # a later op may still fail
    if skips:
        raise skips[0]


def _opcheck(op: Any, arguments: Arguments, run: CaseRun) -> None:
    run.ctx.enter("kernel")
    outcomes: dict[str, Any] = torch.library.opcheck(op, *arguments, raise_exception=False)
    unchecked = None
    for test, error in outcomes.items():
        if not isinstance(error, Exception):
            continue
        if "not implemented for '" in str(error):  # torch compares with operations that float8 lacks
            unchecked = f"opcheck's {test} cannot compare the dtypes of {op.name()}"
        elif test.startswith("test_aot") and _compares_values(error) and not _is_repeatable(op, arguments, run):
            unchecked = f"opcheck's {test} compares two calls of {op.name()}, whose results hold NaN or vary"
        else:
            raise verdict_from_exception(error, "property", f"opcheck's {test} fails for {op.name()}")
    if unchecked:
        raise skip(unchecked)


def _compares_values(error: Exception) -> bool:
    return traceback.extract_tb(error.__traceback__)[-1].name == "assert_close"


def _is_repeatable(op: Any, arguments: Arguments, run: CaseRun) -> bool:
    assert run.first
    if any((t != t).any() for t in map(computable, run.first.oracle.reference.expected.values())):
        return False
    copies = _copied(arguments), _copied(arguments)
    first, second = ([t for _, t in leaves((op(*args, **keywords), args))] for args, keywords in copies)
    return all(
        a.shape == b.shape and torch.equal(computable(a), computable(b)) for a, b in zip(first, second, strict=True)
    )
