"""Compiling for a GPU without touching it, into Triton's cache on disk."""

from __future__ import annotations

import tempfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from triton.runtime import driver


class Driver(NamedTuple):
    """All that Triton asks of its driver before a launch."""

    target: Any
    launcher_cls: Any

    def get_current_target(self) -> Any:
        return self.target

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int) -> int:
        return 0


known: Driver | None = None  # set before workers fork


def compile_only(kernel: Any, args: tuple[Any, ...], keywords: Mapping[str, Any]) -> None:
    """After this, the process can launch nothing."""
    if known is None:
        return
    driver.set_active(known)
    made = kernel.warmup(*args, grid=(1,), **keywords)
    for compiled in made if isinstance(made, list) else [made]:  # an autotuner gives one for each config
        types = ["*" if str(kind).startswith("*") else kind for kind in compiled.src.signature.values()]
        try:  # each signature has a C stub; the first worker of this run to meet it builds it
            Path(tempfile.gettempdir(), f"stub-{zlib.crc32(repr(types).encode())}").touch(exist_ok=False)
        except FileExistsError:
            continue
        known.launcher_cls(compiled.src, compiled.metadata)
