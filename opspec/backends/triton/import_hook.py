"""Adapts Triton as soon as anyone imports it, so that runs without Triton never import it."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType


def install(interpret: bool) -> None:
    # Set both ways: a variable left over in the shell must not turn a run on a GPU into an interpreted one.
    os.environ["TRITON_INTERPRET"] = str(int(interpret))
    if "triton" in sys.modules:
        _adapt(interpret)
    else:
        sys.meta_path.insert(0, _TritonFinder(interpret))


def _adapt(interpret: bool) -> None:
    from opspec.backends.triton import autotune, compiling, launch_count, plain_torch

    autotune.install(interpret)
    if interpret:
        from opspec.backends.triton.interpreter import versions

        versions.install()
    else:
        launch_count.install()
        plain_torch.install()
        compiling.install()


class _TritonFinder:
    def __init__(self, interpret: bool) -> None:
        self.interpret = interpret
        self.searching = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name != "triton" or self.searching:
            return None
        self.searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec and spec.origin and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_adapt(module: ModuleType) -> None:
                execute(module)
                sys.meta_path.remove(self)
                _adapt(self.interpret)

            spec.loader.exec_module = execute_and_adapt  # type: ignore[method-assign]
        return spec
