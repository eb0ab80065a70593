"""Paddle: eager, through `to_static`, or compiled by CINN."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import paddle
import torch

from opspec.backends.python.frameworks.bridge import Backward
from opspec.backends.python.frameworks.closure import Closure, selected
from opspec.tensors import bits, fill_view
from opspec.verdict import skip

_DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"


class Paddle:
    def __init__(self, device: torch.device, compiler: str | None) -> None:
        if compiler == "cinn" and (reason := _no_cinn(device)):
            raise skip(f"{reason}, and would silently run without it")
        if device.type not in ("cpu", "cuda"):
            raise skip(f"Paddle cannot share memory with torch on {device.type}; try --device cpu")
        try:
            paddle.set_device("cpu" if device.type == "cpu" else f"gpu:{device.index or 0}")
        except ValueError:
            raise skip(f"this Paddle cannot run on {device}; try --device cpu") from None
        self.names = {"paddle": paddle}
        self.device, self.compiler = device, compiler
        self.compiled: dict[Hashable, Callable[..., Any]] = {}

    def is_array(self, value: object) -> bool:
        return isinstance(value, paddle.Tensor)

    def dtype(self, dtype: torch.dtype) -> Any:
        name = str(dtype).removeprefix("torch.")
        if name not in _DTYPES.split():
            raise skip(f"Paddle cannot take {name} from torch")
        return getattr(paddle, name)

    def array(self, tensor: torch.Tensor) -> Any:
        dtype = self.dtype(tensor.dtype)
        if not tensor.numel():
            return paddle.empty(list(tensor.shape), dtype)
        if self.device.type != "cpu":  # Paddle works on a stream of its own
            torch.accelerator.synchronize(self.device)
        return paddle.utils.dlpack.from_dlpack(torch.utils.dlpack.to_dlpack(tensor.resolve_conj()))  # type: ignore[attr-defined]

    def tensor(self, array: Any) -> torch.Tensor:
        if self.device.type != "cpu":
            paddle.device.synchronize()
        if 0 in array.shape:
            dtype = getattr(torch, str(array.dtype).removeprefix("paddle."))
            return torch.zeros(tuple(array.shape), dtype=dtype, device=self.device)
        return _to_torch(array.detach().contiguous())

    def call(self, function: Closure, arrays: Sequence[Any]) -> Any:
        result = self._call_static(function, arrays) if self.compiler else function.run(*arrays)
        if self.device.type != "cpu":
            paddle.device.synchronize()
        return result

    def _call_static(self, function: Closure, arrays: Sequence[Any]) -> Any:
        """Runs on copies: Paddle frees tensors in other threads, and deadlocks if their memory is torch's."""
        if function.key not in self.compiled:
            self.compiled[function.key] = _static(function, "CINN" if self.compiler == "cinn" else None)
        copies = [array.clone() for array in arrays]
        result = self.compiled[function.key](*copies)
        for array, copy in zip(arrays, copies, strict=True):
            if not torch.equal(bits(after := self.tensor(copy)), bits(self.tensor(array))):
                fill_view(_to_torch(array), after)
        return result

    def differentiate(self, function: Closure, arrays: Sequence[Any], varied: Sequence[int]) -> tuple[Any, Backward]:
        for place in varied:
            arrays[place].stop_gradient = False
        results = selected(self.call(function, arrays), self.is_array)

        def backward(upstream: Sequence[Any]) -> Sequence[Any]:
            live = [place for place, result in enumerate(results) if not result.stop_gradient]
            if not live:
                return [None] * len(varied)
            outputs = [results[place] for place in live]
            gradients = [upstream[place].clone() if self.compiler else upstream[place] for place in live]
            inputs = [arrays[place] for place in varied]
            return list(paddle.grad(outputs, inputs, gradients, retain_graph=True, allow_unused=True))

        return results, backward


def _to_torch(array: Any) -> torch.Tensor:
    return torch.utils.dlpack.from_dlpack(paddle.utils.dlpack.to_dlpack(array.detach()))


def _no_cinn(device: torch.device) -> str | None:
    """`to_static` ignores its backend in each of these cases."""
    if not paddle.is_compiled_with_cinn():
        return "this Paddle was built without CINN"
    if device.type != "cuda":
        return "Paddle has CINN only on a GPU"
    if not paddle.framework.use_pir_api():
        return "Paddle has CINN turned off by FLAGS_enable_pir_api"
    if os.environ.get("ENABLE_CINN_IN_DY2ST", "1").lower() not in ("1", "true", "t", "yes", "y", "on"):
        return "Paddle has CINN turned off by ENABLE_CINN_IN_DY2ST"
    return None


def _static(function: Closure, backend: str | None) -> Callable[..., Any]:
    if not paddle.jit.dy2static.program_translator.ProgramTranslator().enable_to_static:
        raise skip("Paddle's to_static is turned off here, so the kernel would run eagerly")

    def run(arrays: Sequence[Any]) -> Any:  # to_static takes no *args
        return function.run(*arrays)

    # Without `full_graph`, Paddle runs eagerly whatever it cannot translate.
    static = paddle.jit.to_static(run, full_graph=True, backend=backend)
    return lambda *arrays: static(list(arrays))
