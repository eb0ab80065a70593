"""Kernels that take NumPy or CuPy arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
import torch

from opspec.backends.python.frameworks.closure import Closure
from opspec.verdict import skip


class NumPy:
    title = "NumPy"

    def __init__(self, device: torch.device, compiler: str | None) -> None:
        self.names: Mapping[str, Any] = {"numpy": np}

    def is_array(self, value: object) -> bool:
        return False  # any form may return NumPy's arrays, so they are converted in one place for all

    def dtype(self, dtype: torch.dtype) -> Any:
        name = str(dtype).removeprefix("torch.")
        if name.startswith(("bfloat", "float8", "complex32")):
            raise skip(f"{self.title} has no {name}")
        return np.dtype(name)

    def array(self, tensor: torch.Tensor) -> Any:
        self.dtype(tensor.dtype)
        return tensor.resolve_conj().numpy()

    def tensor(self, array: Any) -> torch.Tensor:
        return torch.from_numpy(array)

    def call(self, function: Closure, arrays: Sequence[Any]) -> Any:
        with np.errstate(all="ignore"):  # infinities and NaN are in the inputs on purpose
            return function.run(*arrays)

    def differentiate(self, function: Closure, arrays: Sequence[Any], varied: Sequence[int]) -> NoReturn:
        raise skip(f"{self.title} has no gradients")


class CuPy(NumPy):
    title = "CuPy"

    def __init__(self, device: torch.device, compiler: str | None) -> None:
        if device.type != "cuda":
            raise skip(f"CuPy cannot run on {device}")
        import cupy

        self.cupy, self.device = cupy, device
        self.names = {"cupy": cupy, "cp": cupy}

    def is_array(self, value: object) -> bool:
        return isinstance(value, self.cupy.ndarray)

    def array(self, tensor: torch.Tensor) -> Any:
        self.dtype(tensor.dtype)
        return self.cupy.from_dlpack(tensor.resolve_conj())

    def tensor(self, array: Any) -> torch.Tensor:
        # torch has no negative strides.
        return torch.utils.dlpack.from_dlpack(array if min(array.strides, default=0) >= 0 else array.copy())

    def call(self, function: Closure, arrays: Sequence[Any]) -> Any:
        # Both libraries work on the device's default stream, so each sees what the other wrote.
        with self.cupy.cuda.Device(torch.cuda.current_device() if self.device.index is None else self.device.index):
            return function.run(*arrays)
