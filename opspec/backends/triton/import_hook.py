"""Adapts Triton as soon as anyone imports it, so that runs without Triton never import it."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from opspec.backends import launching
from opspec.verdict import stop

golden_on_host = False  # whether a golden is running there, because the run's device has no float64


def install(interpret: bool) -> None:
    # Set both ways: a variable left over in the shell must not turn a run on a GPU into an interpreted one.
    os.environ["TRITON_INTERPRET"] = str(int(interpret))
    if "triton" in sys.modules:
        _adapt(interpret)
    else:
        sys.meta_path.insert(0, _TritonFinder(interpret))


def _adapt(interpret: bool) -> None:
    from opspec.backends.triton import autotune, compiling

    autotune.install(interpret)
    if interpret:
        from opspec.backends.triton.interpreter import versions

        versions.install()
    else:
        _count_launches()
        _let_kernels_name_torch()
        compiling.install()


def _count_launches() -> None:
    """Each launch asks for its metadata, also that of a compiled kernel which a wrapper has kept."""
    from triton.compiler import CompiledKernel

    metadata = CompiledKernel.launch_metadata

    def counted(*args: Any) -> Any:
        if golden_on_host:  # triton-ascend would hand the host's addresses to the device
            raise stop("golden", "the golden launches a Triton kernel, so it needs `promote: false` on this device")
        launching.launches += 1
        return metadata(*args)

    CompiledKernel.launch_metadata = counted


def _let_kernels_name_torch() -> None:
    """During a call, torch has a subclass of ModuleType, and Triton lets a kernel name only a plain module."""
    import torch
    from triton.compiler.code_generator import CodeGenerator
    from triton.runtime.jit import DependenciesFinder

    def with_plain_torch(visit: Any) -> Any:
        def visit_name(*args: Any) -> Any:
            before, torch.__class__ = torch.__class__, ModuleType
            try:
                return visit(*args)
            finally:
                torch.__class__ = before

        return visit_name

    for visitor in (CodeGenerator, DependenciesFinder):
        visitor.visit_Name = with_plain_torch(visitor.visit_Name)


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
