"""Runs a call inside its context, forward and backward, and tells whether the context changed what ran."""

from __future__ import annotations

import builtins
import importlib
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from opspec.backends.protocol import Call, Form
from opspec.backends.python import kernel as python
from opspec.backends.within import NOT_REPLACED, REPLACED, split
from opspec.containers import leaves, mapped
from opspec.expr import importer, references
from opspec.expr.names import names_in
from opspec.expr.runtime import BUILT_IN, evaluate
from opspec.tensors import inexact
from opspec.verdict import skip

# opspec guards a kernel's allocations with these while the kernel runs, so they stay torch's own.
PLUMBING = re.compile(r"(new_)?(empty|full|ones|zeros).*|(copy|fill|zero)_|arange|clone|contiguous|resolve_.*")
CAST = "_to_copy"  # many ops cast on the way, which does not make them the library's


class _Trace(TorchDispatchMode):
    """The operations that reach the dispatcher, each with its arguments, and dtypes in the place of tensors."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.steps: list[tuple[str, str]] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # saves the import of dynamo

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.steps.append((func.overloadpacket.__name__, repr(mapped(lambda t: t.dtype, (args, kwargs)))))
        return func(*args, **(kwargs or {}))


class _Backward(torch.autograd.Function):
    """The same outputs, whose backward runs inside the context."""

    @staticmethod
    def forward(ctx: Any, context: Any, outputs: list[Tensor], *inputs: Tensor) -> tuple[Tensor, ...]:
        ctx.context, ctx.outputs, ctx.inputs = context, outputs, inputs
        return tuple(t.detach() for t in outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        with ctx.context():
            return None, None, *torch.autograd.grad(ctx.outputs, ctx.inputs, gradients, allow_unused=True)


class WithinKernel:
    probing = False  # whether a case ends at the context's first kernel, which may take long to compile and to tune

    def __init__(self, form: Form, device: torch.device) -> None:
        reference, self.arguments = split(form.target)
        self.roots, self.device = references.roots(reference, form.folder), device
        self.inner = Form("python", form.options["call"], form.folder, form.args)
        modules = names_in(f"f{self.arguments}") - {"f", *BUILT_IN, *dir(builtins)}
        self.scope = {**BUILT_IN, "f": references.resolve(reference, form.folder)}
        self.scope |= {name: importlib.import_module(name) for name in modules}
        self.registered = False  # whether the context registers kernels with torch's dispatcher
        self.ran: set[str] = set()  # of those
        with self.context():  # one that cannot be entered is a mistake in the spec
            pass

    def _noting(self, impl: Callable[..., None]) -> Callable[..., None]:
        def register(library: Any, op_name: Any, fn: Any, *args: Any, **keywords: Any) -> None:
            name = (op_name if isinstance(op_name, str) else op_name.name()).rpartition("::")[2].partition(".")[0]
            if library.ns != "aten" or fn is torch.library.fallthrough_kernel:
                return impl(library, op_name, fn, *args, **keywords)
            self.registered = True

            @wraps(fn)
            def noted(*given: Any, **named: Any) -> Any:
                if self.probing and name != CAST:
                    raise skip(REPLACED)
                self.ran.add(name)
                return fn(*given, **named)

            return None if PLUMBING.fullmatch(name) else impl(library, op_name, noted, *args, **keywords)

        return register

    @contextmanager
    def context(self) -> Iterator[None]:
        importer.enter(self.roots)
        library, impl = torch.library.Library, torch.library.Library.impl
        with ExitStack() as stack:
            library.impl = self._noting(impl)  # type: ignore[method-assign]
            try:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
                    stack.enter_context(evaluate(f"f{self.arguments}", self.scope))
            finally:
                library.impl = impl  # type: ignore[method-assign]
            yield

    def _call(self, call: Call) -> Any:
        """Looks the function up anew, since a context may rebind its name."""
        return python.load(self.inner, self.device).bind(call)()

    def bind(self, call: Call) -> Callable[[], Any]:
        python.load(self.inner, self.device).bind(call)  # so that a mistake in the spec is no fault of the kernel

        def launch() -> Any:
            self.ran.clear()
            with self.context():
                returned = self._call(call)
            if not self._was_replaced(call):
                raise skip(NOT_REPLACED)
            return self._with_backward(returned, call)

        return launch

    def _was_replaced(self, call: Call) -> bool:
        if self.ran - {CAST}:
            return True
        if self.registered and not self.ran:
            return False
        with _Trace() as plain:
            self._call(call)
        if self.registered:
            return [name for name, _ in plain.steps] == [CAST]
        # A mode, a flag or a rebound function shows in what reaches the dispatcher.
        with _Trace() as inside, self.context():
            before = len(inside.steps)
            self._call(call)
            return bool(inside.steps[before:] != plain.steps)

    def _with_backward(self, returned: Any, call: Call) -> Any:
        results = [t for _, t in leaves(returned)]
        tracked = [t for t in results if t.requires_grad]
        inputs = [t for _, t in leaves(dict(call.inputs)) if t.requires_grad and inexact(t.dtype)]
        if not (tracked and inputs):
            return returned
        wrapped = iter(_Backward.apply(self.context, tracked, *inputs))  # type: ignore[no-untyped-call]
        return [next(wrapped) if t.requires_grad else t for t in results]
