"""Whether this machine has what a kernel needs."""

from __future__ import annotations

import importlib.util
import shutil
from functools import cache

import torch

from opspec.backends.registry import install_hint

DEVICES = ("cpu", "cuda", "npu", "xpu", "mps", "hpu", "mtia", "musa", "mlu")


def _importable(name: str) -> bool:
    try:
        return importlib.util.find_spec(name) is not None
    except (ImportError, ValueError):
        return False


@cache
def lacking(requirements: tuple[str, ...], device: torch.device) -> str | None:
    """Why a kernel cannot run here, or None."""
    for name in requirements:
        if name in DEVICES:
            if name != device.type:
                return f"needs a {name} device, and this run is on {device.type}"
        elif not _importable(name):
            hint = install_hint(name)
            if not hint and shutil.which(name):  # an extra is a module, though Paddle has a program of its name too
                continue
            return f"needs {name}, which is not installed" + (f": {hint}" if hint else "")
    return None
