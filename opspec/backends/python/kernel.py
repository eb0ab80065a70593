"""Loads a `python` kernel: a callable, a module or an expression."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

import torch

from opspec.backends.protocol import Call, Form, Kernel
from opspec.backends.python.caller import Caller
from opspec.backends.python.nn_module import ModuleKernel, is_module
from opspec.expr import importer, references
from opspec.expr.names import names_in
from opspec.expr.runtime import BUILT_IN, as_function, evaluate, is_own
from opspec.verdict import stop


def load(form: Form, device: torch.device) -> Kernel:
    caller = Caller(form, device)  # first: a framework is set up before the user's file imports it
    source = form.target.strip()
    if not references.is_reference(source):
        return ExpressionKernel(source, caller)
    try:
        found = references.resolve(source, form.folder)
    except (ModuleNotFoundError, AttributeError) as error:
        if ":" in source:
            raise
        return ExpressionKernel(source, caller, import_error=error)
    if isinstance(found, type) and issubclass(found, torch.autograd.Function):
        found = found.apply
    if is_module(found) or "init" in form.options:
        return ModuleKernel(found, caller)
    if type(found).__module__.startswith("triton.runtime"):
        raise stop("load", f"{source} is a Triton kernel: name the function that launches it, or use the `triton` form")
    return CallableKernel(found, caller) if callable(found) else ExpressionKernel(source, caller)


class CallableKernel:
    def __init__(self, function: Callable[..., Any], caller: Caller) -> None:
        self.function, self.caller, self.traced = function, caller, caller.traced
        self.callables = (function,)

    def bind(self, call: Call) -> Callable[[], Any]:
        return self.caller.bind(self.function, call)


class ExpressionKernel:
    def __init__(self, source: str, caller: Caller, import_error: Exception | None = None) -> None:
        self.source, self.caller, self.traced = source, caller, caller.traced
        self.callables = (as_function(source, caller.names),)
        self.import_error = import_error  # `x.T` looks like a reference; the error stands if the case has no `x`
        self.names = sorted(names_in(source))
        self.is_lambda = isinstance(ast.parse(f"({source}\n)", mode="eval").body, ast.Lambda)
        self.functions: dict[tuple[str, ...], Callable[..., Any]] = {}

    def bind(self, call: Call) -> Callable[[], Any]:
        if self.import_error and self.names[0] not in call.scope:
            raise self.import_error
        importer.enter(self.caller.roots)
        scope = {**self.caller.names, **call.scope} if self.caller.names else call.scope
        if self.is_lambda or self.caller.form.args is not None:
            return self.caller.bind(evaluate(self.source, scope), call)
        if self.caller.run is None:
            launch = self.caller.launcher(evaluate, (self.source, scope), {}, call)
        else:
            launch = self._as_function(call)
        return lambda: self._finish(launch(), call)

    def _as_function(self, call: Call) -> Callable[[], Any]:
        """Frameworks and compilers take functions, so the names that the case gives become parameters."""
        names = tuple(name for name in self.names if is_own(name, call.scope))
        if names not in self.functions:
            source = f"lambda {', '.join(names)}: ({self.source}\n)"
            self.functions[names] = evaluate(source, {**BUILT_IN, **self.caller.names})
        return self.caller.launcher(self.functions[names], tuple(call.scope[name] for name in names), {}, call)

    def _finish(self, value: Any, call: Call) -> Any:
        if isinstance(value, torch.nn.Module) and value.state_dict():
            raise stop("load", "a module with weights is given as {python: its class, init: its arguments}")
        return self.caller.bind(value, call)() if callable(value) else value
