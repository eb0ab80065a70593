"""Counts the launches of compiled kernels, and refuses those of a golden that runs on the host."""

from __future__ import annotations

from typing import Any

from opspec.backends import launching
from opspec.verdict import stop


def install() -> None:
    """Each launch asks for its metadata, also that of a compiled kernel which a wrapper has kept."""
    from triton.compiler import CompiledKernel

    metadata = CompiledKernel.launch_metadata

    def counted(*args: Any) -> Any:
        if launching.golden_on_host:  # triton-ascend would hand the host's addresses to the device
            raise stop("golden", "the golden launches a Triton kernel, so it needs `promote: false` on this device")
        launching.launches += 1
        return metadata(*args)

    CompiledKernel.launch_metadata = counted
