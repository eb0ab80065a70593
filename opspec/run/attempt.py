"""One kernel on one data set, in guarded memory."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor

from opspec.expr.runtime import torch_dtype
from opspec.inputs.make import written_inputs
from opspec.judge.outputs import Tally, judge, same_form
from opspec.memory.allocations import Outgrown, Watch, watch_methods
from opspec.memory.arena import Arena
from opspec.plan.case import Case, Cell
from opspec.run import devices
from opspec.run.blame import blamed
from opspec.run.call import Invocation, Outputs, check_scope, default_form, load, result_names, scope_at
from opspec.run.job import Host
from opspec.run.overrides import replaced_in
from opspec.run.trials import Trial, plain
from opspec.shortage import sign_of_shortage
from opspec.tensors import CPU, bits
from opspec.verdict import Stop, skip, stop

Kept = dict[str, tuple[Tensor, Tensor]]


def check_survived(kept: Kept) -> None:
    for name, (t, copy) in kept.items():
        if not torch.equal(bits(t), bits(copy)):
            message = f"a second call overwrote the {name} that the first had returned: they share a buffer"
            raise stop("unstable", message, "shared buffer")


def _is_rejection(error: Exception, raises: str) -> bool:
    return raises.rpartition(".")[2] in (kind.__name__ for kind in type(error).__mro__)


class Attempt:
    """Its buffers last until `release`, so that a second call can use the same ones."""

    def __init__(self, cell: Cell, case: Case, device: torch.device, host: Host) -> None:
        self.cell, self.case, self.host = cell, case, host
        self.subject = cell.op.subjects[case.kernel]
        host.enter("load")
        try:
            self.loaded = load(cell.op.key, case.kernel, self.subject.form, device)
        except Exception as error:
            raise blamed(error, "load", "the kernel cannot be loaded") from None
        if cell.grad and self.loaded.pointers:
            raise skip("a kernel that gets bare pointers has no backward")
        self.device = CPU if self.loaded.host else device
        self.arena = Arena(self.device)
        self.got: Outputs = {}  # where they are judged
        self._returned: Outputs = {}  # where the kernel left them
        self._writable = written_inputs(cell)
        watch_methods()

    def prepare(self, trial: Trial, again: bool = False) -> tuple[Invocation, Callable[[], Any]]:
        cell, best = self.cell, trial.oracle.reference.best

        def allocate(name: str) -> Tensor:
            if name in best:
                return self.arena.blank(name, best[name].shape, trial.oracle.dtypes[name])
            return self.arena.blank(name, *default_form(cell, name, trial.values))

        self.host.enter("input")
        names = result_names(cell) or [name for name in best if not name.endswith(".grad")]
        scope = scope_at(cell, self.device)
        scope.setdefault("kernel", self.case.kernel)
        try:
            placed = (again and self.arena.refill(trial.values)) or self.arena.place(trial.values, self._writable)
            invocation = Invocation(self.loaded, cell, placed, scope, names, allocate)
        except Exception as error:
            raise blamed(error, "input", "the inputs cannot be copied for the kernel") from None
        self.host.enter("load")
        try:
            return invocation, invocation.bind(self.case.config, self.device)
        except Exception as error:
            raise blamed(error, "load", "the kernel cannot be called") from None

    def run(self, trial: Trial, tally: Tally, again: bool = False, guards: bool = True) -> None:
        """Call the kernel, look at the memory, and judge the outputs."""
        invocation, launch = self.prepare(trial, again)
        raises, self.got = self.cell.op.raises, {}
        self.host.enter("kernel")
        try:
            with nullcontext() if getattr(self.loaded.kernel, "traced", False) else Watch(self.arena, guards):
                returned = launch()
                got = {} if raises else invocation.with_gradients(invocation.outputs(returned, golden=False))
            devices.synchronize(self.device)
        except Outgrown:
            got = None
        except Exception as error:
            if raises and _is_rejection(error, raises):
                if devices.is_broken(self.device):
                    raise self._failure(error) from None
                self.arena.inspect()
                # Lack of memory is a RuntimeError too. It counts only if the spec asks for it by name.
                if sign_of_shortage(error) and not raises.endswith("MemoryError"):
                    raise blamed(error, "memory", "the kernel may have lacked memory, not rejected the input") from None
                tally.judged += 1
                return
            raise self._failure(error) from None
        if got is None:  # outside the handler, or the golden's errors would seem to follow the kernel's
            return self.run(trial, tally, again, guards=False)
        if raises:
            raise stop("exception", f"the kernel accepted an input that it must reject with {raises}", "accepted")
        self.arena.inspect()
        self.host.enter("golden")
        if replaced := replaced_in(trial.oracle.reference):
            self.host.retire()
            advice = "register it only for the length of the kernel's call"
            raise stop("golden", f"the golden uses aten::{replaced}, which loaded code has replaced: {advice}")
        self._returned = got
        self._judge(got, trial, tally)

    def _judge(self, got: Outputs, trial: Trial, tally: Tally) -> None:
        reference = trial.oracle.reference
        device = trial.device
        self.got = {name: plain(t, device) for name, t in got.items()}
        for name in () if reference.best else got:
            shape, dtype = self.cell.shapes.get(name, got[name].shape), self.cell.dtypes.get(name)
            same_form(name, got[name], shape, torch_dtype(dtype) if dtype else got[name].dtype, "spec")
        scope = partial(check_scope, self.cell, self.case, reference.values, device)
        settings = {output.name: output for output in self.cell.op.outputs}
        try:
            judge(self.got, trial.oracle, settings, self.subject.tolerance, scope, tally)
        except Exception as error:
            raise blamed(error, "golden", "the outputs cannot be judged") from None

    def keep(self) -> Kept:
        """The last call's results, each with a copy. They must survive the next call, unless they view an input."""
        returned = {name: plain(t, t.device) for name, t in self._returned.items()}
        return {name: (t, t.clone()) for name, t in returned.items() if not self.arena.aliases_input(t)}

    def _failure(self, error: Exception) -> Stop:
        if devices.is_broken(self.device):
            first = str(error).strip().partition("\n")[0]
            return stop("crash", f"the kernel broke the device: {first}", "device")
        self.arena.inspect()  # a stray access is the likelier cause
        wanted = f", not {self.cell.op.raises}" if self.cell.op.raises else ""
        return blamed(error, "exception", f"the kernel raised an exception{wanted}")

    def release(self) -> None:
        self.arena.release()
