"""Load a kernel or golden once for each worker, and keep what one rebinds from the other."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import torch

from opspec import devices
from opspec.backends import registry
from opspec.backends.protocol import Form, Kernel
from opspec.expr import originals, references
from opspec.expr.names import names_in
from opspec.expr.runtime import as_function
from opspec.memory import guard_pages
from opspec.spec.op import Op
from opspec.tensors import CPU
from opspec.verdict import Stop


@dataclass(frozen=True, eq=False)
class Loaded:
    kernel: Kernel
    pointers: bool
    host: bool
    named: frozenset[str]  # in its `args`

    @property
    def callables(self) -> tuple[object, ...]:
        """Where its Python code starts, if it has any."""
        return getattr(self.kernel, "callables", ())


_loaded: dict[tuple[str, str | None, torch.device], Loaded | BaseException] = {}


def load(op: Op, name: str | None, form: Form, device: torch.device) -> Loaded:
    """Once for each worker, whether it succeeds or not. The golden's name is None."""
    key = op.shared_code or op.key, name, device
    if key not in _loaded:
        backend = registry.backends()[form.backend]
        host, before = backend.host(form), set(sys.modules)
        is_kernel = _kernel_modules(op)
        try:
            with originals.noting_imports(is_kernel):
                kernel = registry.load(form, CPU if host else device)
            imported = [getattr(sys.modules.get(each), "__dict__", {}) for each in sys.modules.keys() - before]
            if name is None and imported and not any(map(is_kernel, imported)):
                originals.accept_rebindings()
            _loaded[key] = Loaded(kernel, backend.pointers, host, names_in(form.args or ""))
        except Exception as error:
            _loaded[key] = error
        guard_pages.set_trap()
    found = _loaded[key]
    if isinstance(found, BaseException):
        raise found
    return found


def _kernel_modules(op: Op) -> Callable[[Mapping[str, Any]], bool]:
    """Tells by a module's globals whether one of the op's kernels is named in it."""
    forms = [each.form for each in op.kernels.values() if references.is_reference(str(each.form.target))]
    files = {str(file) for form in forms if (file := references.file_of(form.target, form.folder))}
    names = {form.target.strip().rpartition(":" if ":" in form.target else ".")[0] for form in forms}
    return lambda scope: scope.get("__file__") in files or scope.get("__name__") in names


def load_golden(op: Op, device: torch.device) -> Loaded:
    assert op.golden
    return load(op, None, op.golden, device)


def load_kernel(op: Op, name: str, device: torch.device) -> Loaded:
    if (op.shared_code or op.key, name, device) not in _loaded and op.golden and not op.raises:
        with suppress(Exception, Stop):  # first, or it would import what the kernel's file has rebound
            load_golden(op, devices.golden_device(device, op.promote))
    return load(op, name, op.kernels[name].form, device)


@cache
def originals_of(golden: Loaded) -> originals.Originals:
    return originals.Originals(golden.callables)


@cache
def _originals_of_checks(checks: tuple[str, ...]) -> originals.Originals:
    return originals.Originals(map(as_function, checks))


def for_checks(judge: Callable[..., None], op: Op) -> Callable[..., None]:
    """`judge`, with the originals of the functions that the op's checks and `stands_for` call."""
    if not op.outputs:
        return judge
    checks = tuple(check for output in op.outputs for check in (*(output.check or ()), output.stands_for) if check)
    return partial(_originals_of_checks(checks).run, judge) if checks else judge
