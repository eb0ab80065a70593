"""Passes torch tensors to a function of another framework, and converts its results and gradients back."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

import torch
from torch import Tensor

from opspec.backends.python.frameworks.closure import Args, Closure, Keywords, Run, replaced, selected

Backward = Callable[[Sequence[Any]], Sequence[Any]]  # the results' gradients -> the inputs' gradients
_FRAMEWORKS = {"numpy": "numpy_cupy:NumPy", "cupy": "numpy_cupy:CuPy", "jax": "jax:Jax", "paddle": "paddle:Paddle"}


class Framework(Protocol):
    """Made from the device and the value of `compile`. It raises a skip for a dtype or a feature that it lacks."""

    names: Mapping[str, Any]  # for expressions

    def is_array(self, value: object) -> bool: ...

    def dtype(self, dtype: torch.dtype) -> Any: ...

    def array(self, tensor: Tensor) -> Any:
        """The same memory and strides, so that writes are seen; a copy only where arrays cannot be written."""

    def tensor(self, array: Any) -> Tensor: ...

    def call(self, function: Closure, arrays: Sequence[Any]) -> Any: ...

    def differentiate(self, function: Closure, arrays: Sequence[Any], varied: Sequence[int]) -> tuple[Any, Backward]:
        """The result, and the backward pass from its arrays to the arrays at the `varied` places."""


def framework_class(name: str) -> Any:
    """A dump copies this class and `run_in`, so they may import nothing but torch, NumPy, `os` and the framework."""
    return pkgutil.resolve_name(f"{__package__}.{_FRAMEWORKS[name]}")


def connect(name: str, compiler: str | None, device: torch.device) -> tuple[Run, Mapping[str, Any]]:
    if name == "torch":
        from opspec.backends.python.frameworks import torch_compile

        return (torch_compile.inductor() if compiler == "inductor" else torch_compile.jit()), {}
    framework: Framework = framework_class(name)(device, compiler)
    return partial(run_in, framework), framework.names


def run_in(framework: Framework, function: Callable[..., Any], args: Args, keywords: Keywords) -> Any:
    args, keywords = replaced((args, keywords), lambda value: isinstance(value, torch.dtype), framework.dtype)
    closure, tensors = Closure.of(function, args, keywords)
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        results = _Differentiated.apply(framework, closure, *tensors)  # type: ignore[no-untyped-call]
        return results[0] if len(results) == 1 else results
    result = framework.call(closure, [framework.array(tensor.detach()) for tensor in tensors])
    return replaced(result, framework.is_array, framework.tensor)


class _Differentiated(torch.autograd.Function):
    """Puts a framework's own backward pass under torch's autograd."""

    @staticmethod
    def forward(context: Any, framework: Framework, function: Closure, *tensors: Tensor) -> tuple[Tensor, ...]:
        context.framework = framework
        context.varied = [place for place, tensor in enumerate(tensors) if tensor.requires_grad]
        arrays = [framework.array(tensor.detach()) for tensor in tensors]
        result, context.pull = framework.differentiate(function, arrays, context.varied)
        return tuple(map(framework.tensor, selected(result, framework.is_array)))

    @staticmethod
    def backward(context: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        framework = context.framework
        found = dict(zip(context.varied, context.pull([framework.array(t.detach()) for t in upstream]), strict=True))
        places = range(-2, len(context.needs_input_grad) - 2)
        return tuple(None if found.get(place) is None else framework.tensor(found[place]) for place in places)
