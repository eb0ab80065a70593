"""Calls of CUDA's driver. They go through ctypes, since older torch comes without CUDA's Python bindings."""

from __future__ import annotations

import ctypes
from functools import cache

import torch

ILLEGAL_ADDRESS = 700


class DriverError(Exception):
    def __init__(self, name: str, status: int) -> None:
        super().__init__(f"{name} gave CUDA error {status}")
        self.status = status


def drives(device: torch.device) -> bool:
    """ROCm's devices are called "cuda" too."""
    return device.type == "cuda" and not torch.version.hip


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def call(name: str, *args: object) -> None:
    """Integers are passed as 64 bits."""
    status = getattr(_library(), name)(*(ctypes.c_uint64(each) if isinstance(each, int) else each for each in args))
    if status:
        raise DriverError(name, status)


def made(name: str, *args: object) -> int:
    """The handle, address or size that a call puts in its first argument."""
    result = ctypes.c_uint64()
    call(name, ctypes.byref(result), *args)
    return result.value
