"""The jobs that find out which catalog ops a library has: by its functions' names and signatures, or by a call."""

from __future__ import annotations

import importlib
import inspect
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from opspec import devices
from opspec.backends import launching, signatures
from opspec.backends.within.kernel import WithinKernel
from opspec.execute.case import run_group
from opspec.execute.errors import verdict_from_exception
from opspec.expr import importer
from opspec.expr.names import package_of
from opspec.expr.reach import is_outside_torch
from opspec.job import Settings, WorkerContext
from opspec.plan.case import CaseGroup
from opspec.spec.catalog_calls import CatalogCall
from opspec.verdict import Verdict

_FORWARD = frozenset({"fwd", "forward"})
# Words before or after an op's name that do not change what it computes.
AFFIXES = _FORWARD | {"triton", "cuda", "cpu", "npu", "fused", "fast", "kernel", "op", "fn", "dim"}
NO_OP, IN_PLACE = "no catalog op has the name", "works in place, as no catalog op does"


def survey(group: CaseGroup, settings: Settings, ctx: WorkerContext) -> Iterator[Verdict]:
    """`extra` has `matched`, as function -> its op and `args`, and `unmatched`, as function -> why."""
    library, folder, calls = group.job_input
    ctx.enter("load")
    ctx.retire()  # a golden must be loaded before the library
    devices.select(settings.device or "cpu")
    try:
        module = _imported(library, folder)
        members = {name: getattr(module, name, None) for name in dir(module) if not name.startswith("_")}
    except Exception as error:
        raise verdict_from_exception(error, "load", "it cannot be imported") from None
    ops = {name.replace("_", ""): name for name in calls}
    affixes = AFFIXES | {*_words(package_of(module.__name__))}
    matched, unmatched = {}, {}
    for name, found in members.items():
        if not _is_kernel(found, module):
            continue
        op = _op_named(name, ops, affixes)
        fitted = NO_OP if op is None else IN_PLACE if name.endswith("_") else _fitted(found, calls[op])
        if isinstance(fitted, signatures.Fit):
            matched[name] = op, None if fitted.plain else fitted.args
        elif op or not isinstance(found, type):
            unmatched[name] = fitted
    # A forward pass alone often returns what its backward needs too, which would fail as one result too many.
    whole = {op: name for name, (op, _) in matched.items() if _FORWARD.isdisjoint(_words(name))}
    for name in [name for name, (op, _) in matched.items() if op in whole and not _FORWARD.isdisjoint(_words(name))]:
        unmatched[name] = f"the forward pass of {whole[matched.pop(name)[0]]}, which is tested"
    yield Verdict("pass", extra={"matched": matched, "unmatched": unmatched})


def probe(group: CaseGroup, settings: Settings, ctx: WorkerContext) -> Iterator[Verdict]:
    """Runs `within` cases only as far as it takes to see whether the context replaces the op."""
    WithinKernel.probing = True
    try:
        verdicts = list(run_group(group, settings, ctx))
    finally:
        WithinKernel.probing = False
    yield from verdicts


def _imported(library: str, folder: Path) -> ModuleType:
    file = (folder / library).resolve() if library.endswith(".py") else None
    importer.enter(importer.roots(file, folder))
    return importer.import_file(file) if file else importlib.import_module(library)


def _is_kernel(found: object, module: ModuleType) -> bool:
    """What a library has merely imported from torch or from Python would pass, and show nothing of the library."""
    if not callable(found):
        return False
    if isinstance(found, torch._ops.OpOverloadPacket | torch._ops.OpOverload):
        return not str(found).startswith("aten.")
    function = getattr(found, "_init_fn", None) or getattr(found, "func", None) or found  # a custom op, or a partial
    owner = str(getattr(function, "__module__", None) or type(function).__module__)
    return is_outside_torch(owner) or package_of(owner) == package_of(module.__name__)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.split(r"_+|(?<=[a-z0-9])(?=[A-Z])", name) if word]


def _op_named(name: str, ops: Mapping[str, str], affixes: frozenset[str]) -> str | None:
    """The op with the most of the name's words, if all the others are affixes."""
    words = _words(name)
    for length in range(len(words), 0, -1):
        for start in range(len(words) - length + 1):
            op = ops.get("".join(words[start : start + length]))
            if op and affixes.issuperset(words[:start] + words[start + length :]):
                return op
    return None


def _fitted(found: Any, call: CatalogCall) -> signatures.Fit | str:
    """How to call it, or why it cannot be called."""
    if launching.is_triton_kernel(found):
        return "a Triton kernel, which needs a spec with a grid"
    if isinstance(found, type):
        return "a class, which needs a spec"
    function = found.forward if isinstance(found, torch.nn.Module) else getattr(found, "_init_fn", found)
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # an extension's functions have none
        return signatures.Fit("", True, (), ())
    fit = signatures.fit(signature, call.inputs, call.attrs)
    if not (fit.lacks or fit.needs):
        return fit
    takes, gives = ", ".join(signature.parameters), signatures.call_text(call.inputs, call.attrs)
    why = f"has no parameter for {', '.join(fit.lacks)}" if fit.lacks else f"needs {', '.join(fit.needs)}"
    return f"{why}: it takes ({takes}), and the op gives ({gives})"
