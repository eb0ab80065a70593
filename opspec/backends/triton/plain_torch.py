"""During a call, torch has a subclass of ModuleType, and Triton lets a compiled kernel name only a plain module."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

import torch


@contextmanager
def plain_torch() -> Iterator[None]:
    before, torch.__class__ = torch.__class__, ModuleType
    try:
        yield
    finally:
        torch.__class__ = before


def install() -> None:
    from triton.compiler.code_generator import CodeGenerator
    from triton.runtime.jit import DependenciesFinder

    for visitor in (CodeGenerator, DependenciesFinder):
        visitor.visit_Name = plain_torch()(visitor.visit_Name)
