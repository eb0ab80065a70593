"""torch's compilers. Neither may quietly run a kernel eagerly: that would be a pass for something that never ran."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from opspec.backends import timing
from opspec.backends.python.frameworks.closure import Args, Closure, Keywords, Run
from opspec.oom import oom_message
from opspec.verdict import skip, stop

_UNLIMITED = 1 << 30


def _call(function: Callable[..., Any], args: Args, keywords: Keywords) -> tuple[bool, Any]:
    return torch.compiler.is_compiling(), function(*args, **keywords)


def inductor() -> Run:
    from torch._dynamo import config, exc

    # Each shape is compiled separately, so that a case does not depend on those before it.
    config.cache_size_limit = config.accumulated_cache_size_limit = _UNLIMITED
    config.suppress_errors = False
    compiled = torch.compile(_call, backend="inductor", fullgraph=True, dynamic=False)

    def run(function: Callable[..., Any], args: Args, keywords: Keywords) -> Any:
        if is_in_torch_dispatch_mode():  # the oracle is watching a golden's operations, one by one
            return function(*args, **keywords)
        try:
            was_compiled, result = compiled(function, args, keywords)
        except exc.TorchRuntimeError:  # an operation refused its arguments, as it would eagerly
            raise
        except exc.TorchDynamoException as error:
            if oom_message(error):
                raise
            raise stop("load", f"torch.compile failed: {error}", f"torch.compile: {type(error).__name__}") from None
        if not was_compiled:
            raise skip("torch.compile is turned off here, so the kernel would run eagerly")
        return result

    return run


class _Owner(torch.nn.Module):
    """The tracer takes weights for constants, unless they belong to the module that it is given."""

    def __init__(self, closure: Closure) -> None:
        super().__init__()
        self.owned, self.run = closure.function, closure.run

    def forward(self, *tensors: torch.Tensor) -> Any:
        return self.run(*tensors)


def jit() -> Run:
    def run(function: Callable[..., Any], args: Args, keywords: Keywords) -> Any:
        if is_in_torch_dispatch_mode():
            return function(*args, **keywords)
        timing.stand_in = "torch.jit's tracing"
        closure, tensors = Closure.of(function, args, keywords)
        examples = tuple(tensor.detach().clone() for tensor in tensors)  # tracing runs the function, in-place ops too
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            traceable = _Owner(closure) if isinstance(function, torch.nn.Module) else lambda *given: closure.run(*given)
            traced = torch.jit.trace(traceable, examples, check_trace=False)
        if traced is traceable:
            raise skip("torch.jit is turned off here, so the kernel would run eagerly")
        return traced(*tensors)

    return run
