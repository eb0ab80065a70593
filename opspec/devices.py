"""Any torch device, through torch's device-neutral calls."""

from __future__ import annotations

import platform
import sys
from functools import cache
from typing import Any

import psutil
import torch

from opspec.oom import oom_message
from opspec.tensors import CPU


def describe(name: str | None) -> dict[str, Any]:
    """The device that a run will use, and its environment. Raises ValueError if it is of no use."""
    # Metal does not work in a forked process, and even asking about it can end one.
    usable = sys.platform != "darwin" and torch.accelerator.is_available()
    accelerator = torch.accelerator.current_accelerator() if usable else None
    try:
        device = torch.device(name) if name else torch.device((accelerator or CPU).type)
    except RuntimeError as error:
        raise ValueError(f"torch knows no device '{name}'") from error
    found = {
        "device": str(device),
        "devices": ["cpu"],
        "device_name": platform.machine(),
        "memory": psutil.virtual_memory().available,
        "python": platform.python_version(),
        "torch": str(torch.__version__),
    }
    if device.type == "cpu":
        return found
    if device.type == "mps":
        raise ValueError("opspec's workers are forked, and MPS does not work in those: use opspec.assert_matches there")
    count = torch.accelerator.device_count() if accelerator and accelerator.type == device.type else 0
    if (device.index or 0) >= count:
        raise ValueError(f"there is no device '{name}' here")
    module = torch.get_device_module(device)
    indices = range(count) if device.index is None else [device.index]
    found["devices"] = [f"{device.type}:{index}" for index in indices]
    if hasattr(module, "get_device_name"):
        found["device_name"] = module.get_device_name(indices[0])
    if hasattr(module, "mem_get_info"):
        found["memory"] = min(module.mem_get_info(index)[0] for index in indices)
    return found


@cache
def select(name: str) -> torch.device:
    """Make this the worker's current device, so that a kernel's plain "cuda" means it."""
    device = torch.device(name)
    if device.type == "cpu":
        return CPU
    if device.index and hasattr(torch.get_device_module(device), "set_device"):
        torch.get_device_module(device).set_device(device.index)
    return torch.device(device.type, device.index or 0)


@cache
def for_golden(device: torch.device) -> torch.device:
    """The device itself, if it has float64. On an NPU, a cast to that dtype gives float32 and no error."""
    try:
        value = torch.tensor([[1 + 2**-20]], dtype=torch.float32).to(device).double()
        # Another device may hold float64 and still compute in float32. On CUDA this would only start cuBLAS.
        square = value * value if device.type in ("cpu", "cuda") else value @ value
        return device if square.item() == (1 + 2**-20) ** 2 else CPU
    except (RuntimeError, TypeError) as error:
        if oom_message(error):
            raise
        return CPU


def golden_device(device: torch.device, promote: bool) -> torch.device:
    """Where a golden runs. One that is never run in float64, such as a Triton kernel, stays on the device."""
    return for_golden(device) if promote else device


def is_capturing(device: torch.device) -> bool:
    """Whether work for this device is being recorded into a graph, and not run."""
    ask = getattr(getattr(torch, device.type, None), "is_current_stream_capturing", None)
    return bool(ask and ask())


def synchronize(device: torch.device) -> None:
    if device != CPU:
        torch.accelerator.synchronize(device)


def is_broken(device: torch.device) -> bool:
    """After an illegal access, every later call in the process fails."""
    try:
        synchronize(device)
        torch.ones(1, device=device).item()
    except RuntimeError as error:
        return not oom_message(error)
    return False


def modes() -> tuple[object, ...]:
    """The settings that hold for a whole process, and change what torch computes."""
    try:
        precision: object = torch.get_float32_matmul_precision(), torch.backends.cudnn.allow_tf32
    except RuntimeError:  # they have been set through `fp32_precision`
        precision = None
    flushes = sys.float_info.min / 2 == 0
    intercepted = torch._C._len_torch_function_stack()  # as by a default device
    return precision, flushes, intercepted, torch.get_default_dtype(), torch.are_deterministic_algorithms_enabled()
