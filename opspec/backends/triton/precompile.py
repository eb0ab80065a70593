"""Compiles for a GPU without opening it, into Triton's cache on disk."""

from __future__ import annotations

import tempfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from triton.runtime import driver


class CompileOnlyDriver(NamedTuple):
    """All that Triton asks of its driver before a launch."""

    target: Any
    launcher_cls: Any

    def get_current_target(self) -> Any:
        return self.target

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int) -> int:
        return 0


compile_driver: CompileOnlyDriver | None = None  # set by preload.py, before workers fork


def compile_only(kernel: Any, args: tuple[Any, ...], keywords: Mapping[str, Any]) -> None:
    """Replaces Triton's driver, so this process can launch no kernel afterwards."""
    if compile_driver is None:
        return
    driver.set_active(compile_driver)
    made = kernel.warmup(*args, grid=(1,), **keywords)
    for compiled in made if isinstance(made, list) else [made]:  # an autotuner gives one for each config
        types = ["*" if str(kind).startswith("*") else kind for kind in compiled.src.signature.values()]
        try:  # each signature has a C stub; the first worker of this run to meet it builds it
            Path(tempfile.gettempdir(), f"stub-{zlib.crc32(repr(types).encode())}").touch(exist_ok=False)
        except FileExistsError:
            continue
        compile_driver.launcher_cls(compiled.src, compiled.metadata)
