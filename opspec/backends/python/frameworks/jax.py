"""Kernels that take JAX arrays."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import numpy as np
import torch

from opspec.backends.python.frameworks.bridge import Backward
from opspec.backends.python.frameworks.closure import Closure, selected
from opspec.verdict import skip


class Jax:
    def __init__(self, device: torch.device, compiler: str | None) -> None:
        jax.config.update("jax_enable_x64", True)  # or 64-bit inputs are silently narrowed
        if device.type == "cpu":
            jax.config.update("jax_platforms", "cpu")
        try:
            self.device = jax.devices(device.type)[device.index or 0]
        except RuntimeError:
            raise skip(f"this JAX cannot run on {device}; try --device cpu") from None
        self.names = {"jax": jax, "jnp": jax.numpy}
        self.jit = compiler is not None
        self.compiled: dict[Hashable, Callable[..., Any]] = {}

    def is_array(self, value: object) -> bool:
        return isinstance(value, jax.Array)

    def dtype(self, dtype: torch.dtype) -> Any:
        name = str(dtype).removeprefix("torch.")
        if not hasattr(jax.numpy, name):
            raise skip(f"JAX has no {name}")
        return jax.numpy.dtype(name)

    def array(self, tensor: torch.Tensor) -> Any:
        # JAX has no strides and assumes that its arrays never change, so it gets an aligned, dense copy.
        dtype, dense = self.dtype(tensor.dtype), tensor.resolve_conj().clone(memory_format=torch.contiguous_format)
        if dense.is_floating_point() and dense.itemsize == 1:  # older torch has no float8 in DLPack
            return jax.dlpack.from_dlpack(dense.view(torch.uint8)).view(dtype)
        return jax.dlpack.from_dlpack(dense.reshape(-1)).reshape(dense.shape)

    def tensor(self, array: Any) -> torch.Tensor:
        if array.dtype.name.startswith("float8"):
            return self.tensor(array.view(np.uint8)).view(getattr(torch, array.dtype.name))
        return torch.utils.dlpack.from_dlpack(array.block_until_ready())

    def call(self, function: Closure, arrays: Sequence[Any]) -> Any:
        if self.jit and function.key not in self.compiled:
            self.compiled[function.key] = jax.jit(lambda *arrays: function.run(*arrays))
        with jax.default_device(self.device):
            return (self.compiled[function.key] if self.jit else function.run)(*arrays)

    def differentiate(self, function: Closure, arrays: Sequence[Any], varied: Sequence[int]) -> tuple[Any, Backward]:
        def of_varied(*inputs: Any) -> list[Any]:
            given = dict(zip(varied, inputs, strict=True))
            return selected(self.call(function, [given.get(*item) for item in enumerate(arrays)]), self.is_array)

        results, pull = jax.vjp(of_varied, *(arrays[place] for place in varied))

        def backward(upstream: Sequence[Any]) -> Sequence[Any]:
            # An integer result takes an empty cotangent, and JAX's complex gradients are the conjugates of torch's.
            cotangents = [
                gradient.conj() if jax.numpy.issubdtype(result, np.inexact) else np.zeros(result.shape, jax.float0)
                for gradient, result in zip(upstream, results, strict=True)
            ]
            return [gradient.conj() for gradient in pull(cotangents)]

        return results, backward
