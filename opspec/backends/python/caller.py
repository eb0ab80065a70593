"""From a case to the arguments of a Python callable, and from its result to tensors."""

from __future__ import annotations

import inspect
import re
import traceback
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import torch

from opspec.backends import launching, signatures
from opspec.backends.protocol import Call, Form
from opspec.backends.python import framework_of, source_of
from opspec.backends.python.frameworks.bridge import connect
from opspec.backends.python.frameworks.closure import Args, Keywords, Run
from opspec.dtypes import DType, Typed
from opspec.expr import importer, references
from opspec.expr.names import names_in
from opspec.expr.runtime import arguments, torch_dtype
from opspec.verdict import Stop, skip, stop


def unwrapped(value: Any) -> Any:
    """An argument without the wrappers that expressions use."""
    if isinstance(value, DType):
        return torch_dtype(str(value))
    return value.value if isinstance(value, Typed) else value


def evaluated(source: str, scope: dict[str, Any]) -> tuple[Args, Keywords]:
    args, keywords = arguments(source, scope)
    return tuple(map(unwrapped, args)), {name: unwrapped(value) for name, value in keywords.items()}


class Caller:
    """Calls functions with the arguments, framework and compiler that one form names."""

    def __init__(self, form: Form, device: torch.device) -> None:
        self.form = form
        self.roots = references.roots(form.target, form.folder)
        self.used = names_in(form.args or "") | names_in(source_of(form.options.get("init", "")))
        self.traced = "compile" in form.options
        self.checked: set[tuple[Any, ...]] = set()
        self.names: Mapping[str, Any] = {}  # what the framework adds to an expression's scope
        self.run: Run | None = None
        if self.traced or framework_of(form) != "torch":
            self.run, self.names = connect(framework_of(form), form.options.get("compile"), device)

    def arguments(self, call: Call) -> tuple[Args, Keywords]:
        if self.form.args is not None:
            args, keywords = evaluated(self.form.args, call.scope)
            return args, {**self._unused(call.config), **keywords}
        keywords = {**call.attrs, **call.config}
        return tuple(call.inputs.values()), self._unused(keywords) if self.used else keywords

    def _unused(self, values: Mapping[str, Any]) -> Keywords:
        return {name: value for name, value in values.items() if name not in self.used}

    def bind(self, function: Callable[..., Any], call: Call) -> Callable[[], Any]:
        importer.enter(self.roots)
        args, keywords = self.arguments(call)
        if (pattern := (len(args), *keywords)) not in self.checked:
            self.check(function, args, keywords, call)
            self.checked.add(pattern)
        return self.launcher(function, args, keywords, call)

    def launcher(self, function: Callable[..., Any], args: Args, keywords: Keywords, call: Call) -> Callable[[], Any]:
        run = self.run

        def launch() -> Any:
            launching.is_blank = call.is_blank
            try:
                result = run(function, args, keywords) if run else function(*args, **keywords)
            except Exception as error:
                # Built-in functions have no signature to check beforehand.
                lacking = [name for name in keywords if f"unexpected keyword argument '{name}'" in str(error)]
                if lacking and inspect.isbuiltin(function):
                    raise self._lacks(lacking, call) from None
                if call.device.type == "cpu" and _asserts_cuda(error):
                    raise skip("the kernel asserts that its tensors are on a CUDA device") from None
                if verdict := launching.verdict_on(error):
                    raise verdict from None
                raise
            return result if type(result) is torch.Tensor else as_tensors(result, call)

        return launch

    def check(self, function: Callable[..., Any], args: Args, keywords: Keywords, call: Call) -> None:
        """A call that cannot even start is the spec's mistake, and no verdict on the kernel."""
        if not callable(function):
            raise stop("load", f"{self.form.target} is a {type(function).__name__}, which cannot be called")
        if isinstance(function, torch.nn.Module):
            function = function.forward
        try:
            signature = inspect.signature(function, follow_wrapped=False)
            variadic = all(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in signature.parameters.values())
            if variadic and hasattr(function, "__wrapped__"):
                signature = inspect.signature(function)
        except (TypeError, ValueError):
            return
        parameters = signature.parameters
        lacking = [name for name in keywords if name not in parameters]
        if lacking and not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
            raise self._lacks(lacking, call, signature)
        try:
            signature.bind(*args, **keywords)
        except TypeError as error:
            given = self.form.args or signatures.call_text(call.inputs, keywords)
            message = f"{self.form.target} takes ({', '.join(parameters)}) and is given ({given}): {error}"
            advice = signatures.advice(signature, [*call.inputs], [*call.attrs])
            raise stop("load", f"{message}\n{advice}", message) from None

    def _lacks(self, names: Iterable[str], call: Call, signature: inspect.Signature | None = None) -> Stop:
        message = f"{self.form.target} has no parameter {', '.join(map(repr, names))}"
        advice = f"Say how to call it with `args`, and add `where: {signatures.where_for(names)}`."
        if all(name in call.config for name in names):
            advice = "`config` goes by keyword, unless `args` uses it."
        elif signature:
            advice = signatures.advice(signature, [*call.inputs], [*call.attrs])
        return stop("load", f"{message}\n{advice}", message)


def _asserts_cuda(error: Exception) -> bool:
    line = traceback.extract_tb(error.__traceback__)[-1].line if isinstance(error, AssertionError) else None
    return bool(line and re.match(r"""assert\b.*(\.is_cuda\b|== ["']cuda["'])""", line))


def from_numpy(array: Any) -> torch.Tensor:
    # torch has no negative strides and no read-only tensors.
    shareable = isinstance(array, np.ndarray) and array.flags.writeable and min(array.strides, default=0) >= 0
    return torch.from_numpy(array if shareable else np.array(array, order="C"))


def as_tensors(result: Any, call: Call) -> Any:
    """Numbers and NumPy arrays become tensors. Anything else is left as it is, and rejected later."""
    if isinstance(result, tuple | list):
        return tuple(as_tensors(item, call) for item in result)
    if isinstance(result, np.ndarray | np.generic) and result.dtype.kind in "biufc":
        return from_numpy(result).to(call.device)
    if isinstance(result, int | float | complex):
        return torch.tensor(result, dtype=_dtype_of_number(result, call), device=call.device)
    return result


def _dtype_of_number(number: complex, call: Call) -> torch.dtype:
    """A Python float has no width of its own, so it takes that of the first input of its kind."""
    if isinstance(number, int):
        return torch.bool if isinstance(number, bool) else torch.int64
    dtypes = [value.dtype for value in call.inputs.values() if isinstance(value, torch.Tensor)]
    if isinstance(number, complex):
        return next((dtype for dtype in dtypes if dtype.is_complex), torch.complex64)
    return next((dtype.to_real() for dtype in dtypes if dtype.is_floating_point or dtype.is_complex), torch.float32)
