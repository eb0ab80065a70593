"""The kernel forms that exist: opspec's own, and those that other packages add."""

from __future__ import annotations

import os
import pkgutil
import warnings
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING

from opspec.backends import c, command, cuda, launching, pypto, python, triton, within
from opspec.backends.protocol import Backend, Form, Kernel
from opspec.backends.triton import import_hook
from opspec.expr.names import package_of

if TYPE_CHECKING:
    import torch

ENTRY_POINTS = "opspec.backends"
# A requirement -> the extra of opspec that brings it.
EXTRAS = {name: name for name in ("paddle", "pypto", "jax", "cupy")} | {"cuda.bindings": "cuda"}


@cache
def backends() -> Mapping[str, Backend]:
    from importlib.metadata import entry_points

    found = {form.BACKEND.name: form.BACKEND for form in (python, triton, c, cuda, command, pypto, within)}
    for point in entry_points(group=ENTRY_POINTS):
        # One broken package must not stop the specs that don't use it.
        try:
            backend = point.load()
            if not isinstance(backend, Backend):
                raise TypeError("it is not an opspec.backends.protocol.Backend")
            if found.setdefault(backend.name, backend) is not backend:
                raise ValueError(f"there is a form called '{backend.name}' already")
        except Exception as error:
            warnings.warn(f"opspec ignores the kernel form {point.value}: {error}", stacklevel=1)
    return found


def prepare(device: str) -> None:
    """Set a worker up, before it loads anything: a wrapper may import any toolchain at any time."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # JAX would take most of a shared GPU
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # the workers use the cores already
    import_hook.install(interpret=device.partition(":")[0] == "cpu")


def load(form: Form, device: torch.device) -> Kernel:
    try:
        kernel: Kernel = pkgutil.resolve_name(backends()[form.backend].loader)(form, device)
    except (RuntimeError, AssertionError) as error:  # a file may ask about the GPU as it is imported
        raise launching.verdict_on(error) or error from None
    return kernel


def preload(forms: Iterable[Form], requires: Iterable[str], accelerated: bool) -> tuple[str, ...]:
    """Modules to import once, before workers fork. Paddle and CuPy are left out: they may initialise the GPU.

    Triton decides on import whether to interpret, so it is imported only if `accelerated`: the run is on a GPU.
    """
    modules = [python.BACKEND.loader.partition(":")[0]]
    needed = {*requires, *(name for form in forms for name in backends()[form.backend].requires(form))}
    needed = set(map(package_of, needed))
    if "jax" in needed:
        modules.append("jax")
    if "triton" in needed and accelerated:
        modules.append("opspec.backends.triton.preload")
        modules.append("sympy")  # wrappers of Triton kernels tend to make torch import it, in all workers at once
    return tuple(modules)


def install_hint(requirement: str) -> str:
    if package_of(requirement) == "triton":  # the extra would overwrite a vendor's
        return "pip install triton, or your device vendor's build of it"
    extra = EXTRAS.get(requirement)
    return f'pip install ".[{extra}]"' if extra else ""
