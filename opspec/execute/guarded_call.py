"""One kernel on one sample, in guarded memory."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._subclasses import FakeTensor

from opspec import devices
from opspec.backends import launching
from opspec.compare.outputs import Counts, compare_outputs, same_form
from opspec.containers import Values
from opspec.execute.arrays import check_arrays
from opspec.execute.aten_overrides import replaced_in
from opspec.execute.draws import judge_draws
from opspec.execute.errors import verdict_from_exception
from opspec.execute.invocation import (
    BUFFER,
    WEIGHT,
    Invocation,
    check_scope,
    default_form,
    result_names,
    scope_at,
)
from opspec.execute.loading import for_checks, load_kernel
from opspec.execute.samples import Sample
from opspec.expr.runtime import torch_dtype
from opspec.inputs.generate import written_inputs
from opspec.job import WorkerContext
from opspec.memory.arena import Arena
from opspec.memory.patch_empty import GuardedAllocations, Outgrown, watch_methods
from opspec.oom import may_be_oom
from opspec.oracle.reference import Outputs
from opspec.plan.case import Case, Workload
from opspec.tensors import CPU, bits, materialized, span
from opspec.verdict import Stop, skip, stop

Kept = dict[str, tuple[Tensor, Tensor]]


def check_survived(kept: Kept) -> None:
    for name, (t, copy) in kept.items():
        if not torch.equal(bits(t), bits(copy)):
            message = f"a second call overwrote the {name} that the first had returned: they share a buffer"
            raise stop("unstable", message, "shared buffer", "shared_buffer")


def _check_readable(name: str, t: Tensor) -> None:
    """Before anything reads a result: torch reads past the end of a storage that has shrunk, and may crash."""
    if t.is_meta or isinstance(t, FakeTensor):
        raise stop("unwritten", f"{name} is a {'meta' if t.is_meta else 'fake'} tensor, which holds no values", "meta")
    if t.is_nested:
        raise stop("load", f"{name} is a nested tensor, which cannot be judged: return its values(), or pad it")
    # A subclass with its own dispatch, or another layout, may keep its values elsewhere than in its storage.
    if type(t).__torch_dispatch__ is Tensor.__torch_dispatch__ and t.layout == torch.strided and t.numel():
        held, needed = t.untyped_storage().nbytes(), span([t]) * t.element_size()
        if held < needed:
            raise stop("unwritten", f"{name} needs {needed} bytes, but its storage has shrunk to {held}", "storage")


def _is_rejection(error: Exception, raises: str) -> bool:
    return raises.rpartition(".")[2] in (kind.__name__ for kind in type(error).__mro__)


class GuardedCall:
    """Its buffers last until `release`, so that a second call can use the same ones."""

    def __init__(self, workload: Workload, case: Case, device: torch.device, ctx: WorkerContext) -> None:
        self.workload, self.case, self.ctx = workload, case, ctx
        self.kernel_spec = workload.op.kernels[case.kernel]
        ctx.enter("load")
        try:
            self.loaded = load_kernel(workload.op, case.kernel, device)
        except Exception as error:
            raise verdict_from_exception(error, "load", "the kernel cannot be loaded") from None
        if workload.grad and self.loaded.pointers:
            raise skip("a kernel that gets bare pointers has no backward")
        self.device = CPU if self.loaded.host else device
        self.arena = Arena(self.device)
        self.actual: Outputs = {}  # where they are judged
        self._returned: Outputs = {}  # where the kernel left them
        self.launched = False  # whether the last call launched a Triton kernel
        self.writable = written_inputs(workload)
        watch_methods()

    def prepare(self, sample: Sample, again: bool = False) -> tuple[Invocation, Callable[[], Any]]:
        workload, expected = self.workload, sample.oracle.reference.expected

        def allocate(name: str) -> Tensor:
            if name in expected:
                return self.arena.blank(name, expected[name].shape, sample.oracle.dtypes[name])
            return self.arena.blank(name, *default_form(workload, name, sample.values))

        self.ctx.enter("input")
        names = result_names(workload) or [name for name in expected if not name.endswith(".grad")]
        if workload.op.training:
            names = [name for name in names if not name.startswith(BUFFER)]
            self.writable |= {WEIGHT + name.removeprefix(BUFFER) for name in expected if name.startswith(BUFFER)}
        scope = scope_at(workload, self.device)
        scope.setdefault("kernel", self.case.kernel)
        try:
            placed = (again and self.arena.refill(sample.values)) or self.arena.place(sample.values, self.writable)
            invocation = Invocation(self.loaded, workload, placed, scope, names, allocate, sample.paths)
        except Exception as error:
            raise verdict_from_exception(error, "input", "the inputs cannot be copied for the kernel") from None
        self.ctx.enter("load")
        try:
            return invocation, invocation.bind(self.case.config, self.device)
        except Exception as error:
            raise verdict_from_exception(error, "load", "the kernel cannot be called") from None

    def run(self, sample: Sample, counts: Counts, again: bool = False) -> None:
        """Call the kernel, look at the memory, and judge the outputs. A random kernel is called many times."""
        op, reference = self.workload.op, sample.oracle.reference
        if op.raises or not op.random:
            self._call(sample, counts, again)
        if op.raises:
            return
        scope = partial(check_scope, self.workload, self.case, reference.values, sample.device)
        settings = {output.name: output for output in op.outputs}
        rules = settings, self.kernel_spec.tolerance, scope, counts
        try:
            if op.random:
                self._returned = {}
                self.ctx.enter("golden")
                judge_draws(partial(self._draw, sample, again), self.workload, sample, *rules)
            else:
                for_checks(compare_outputs, op)(self.actual, sample.oracle, *rules, sample.defined)
        except Exception as error:
            raise verdict_from_exception(error, "golden", "the outputs cannot be judged") from None

    def _draw(self, sample: Sample, again: bool, values: Values) -> Outputs:
        """One of a random kernel's calls. Only the first uses this object's buffers, which last."""
        guarded = GuardedCall(self.workload, self.case, self.device, self.ctx) if self._returned else self
        try:
            guarded._call(sample._replace(values=values), Counts(), again and guarded is self)
            self.actual = {name: t.clone() for name, t in guarded.actual.items()}
            return self.actual
        finally:
            if guarded is not self:
                guarded.release()

    def _call(self, sample: Sample, counts: Counts, again: bool, guards: bool = True) -> None:
        invocation, launch = self.prepare(sample, again)
        raises, self.actual = self.workload.op.raises, {}
        self.ctx.enter("kernel")
        launches = launching.launches
        try:
            with (
                nullcontext()
                if getattr(self.loaded.kernel, "traced", False)
                else GuardedAllocations(self.arena, guards)
            ):
                actual = self._results(invocation, launch)
            devices.synchronize(self.device)
            self.launched = launching.launches != launches
        except Outgrown:
            actual = None
        except Exception as error:
            if raises and _is_rejection(error, raises):
                if devices.is_broken(self.device):
                    raise self._failure(error) from None
                self.arena.inspect()
                # Lack of memory is a RuntimeError too. It counts only if the spec asks for it by name.
                if may_be_oom(error) and not raises.endswith("MemoryError"):
                    raise verdict_from_exception(
                        error, "memory", "the kernel may have lacked memory, not rejected the input"
                    ) from None
                counts.judged += 1
                return
            raise self._failure(error) from None
        if actual is None:  # outside the handler, or the golden's errors would seem to follow the kernel's
            return self._call(sample, counts, again, guards=False)
        if raises:
            raise stop("exception", f"the kernel accepted an input that it must reject with {raises}", "accepted")
        self.arena.inspect()
        if invocation.has_arrays:
            check_arrays(invocation.values, sample.values, self.writable)
        self.ctx.enter("golden")
        if replaced := replaced_in(sample.oracle.reference):
            self.ctx.retire()
            advice = "register it only for the length of the kernel's call"
            raise stop("golden", f"the golden uses aten::{replaced}, which loaded code has replaced: {advice}")
        for name, t in actual.items():
            _check_readable(name, t)
        self._returned = actual
        self.actual = {name: materialized(t, sample.device) for name, t in actual.items()}
        self._check_forms(sample)

    def _results(self, invocation: Invocation, launch: Callable[[], Any]) -> Outputs:
        """The forward and the backward pass."""
        returned = launch()
        return {} if self.workload.op.raises else invocation.with_gradients(invocation.outputs(returned, golden=False))

    def _check_forms(self, sample: Sample) -> None:
        actual, expected = self.actual, sample.oracle.reference.expected
        for name in () if expected else actual:
            shape, dtype = self.workload.shapes.get(name, actual[name].shape), self.workload.dtypes.get(name)
            same_form(name, actual[name], shape, torch_dtype(dtype) if dtype else actual[name].dtype, "spec")
        if self.workload.op.training and (missing := [name for name in expected if name not in actual]):
            raise stop("load", f"the kernel has no {missing[0]}, which the golden has")

    def keep(self) -> Kept:
        """The last call's results, each with a copy. They must survive the next call, unless they view an input."""
        returned = {name: materialized(t, t.device) for name, t in self._returned.items()}
        return {name: (t, t.clone()) for name, t in returned.items() if not self.arena.aliases_input(t)}

    def _failure(self, error: Exception) -> Stop:
        if devices.is_broken(self.device):
            first = str(error).strip().partition("\n")[0]
            return stop("crash", f"the kernel broke the device: {first}", "device")
        self.arena.inspect()  # a stray access is the likelier cause
        wanted = f", not {self.workload.op.raises}" if self.workload.op.raises else ""
        return verdict_from_exception(error, "exception", f"the kernel raised an exception{wanted}")

    def release(self) -> None:
        self.arena.release()
