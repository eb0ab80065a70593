"""Which functions are ops, and how a spec refers to each."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from torch import Tensor

from opspec.expr.reach import is_outside_torch
from opspec.record.describe import Target
from opspec.spec.catalog_calls import CatalogCall

_SPACES = {
    "torch.nn.functional": torch.nn.functional,
    "torch": torch,
    **{f"torch.{name}": getattr(torch, name) for name in ("linalg", "fft", "special", "Tensor")},
}
_OPERATORS = {
    **{f"__{name}__": f"bitwise_{name}" for name in ("and", "or", "xor")},
    **{f"__{name}__": name for name in ("eq", "ne", "lt", "le", "gt", "ge", "pow", "matmul", "rsub")},
    "__invert__": "bitwise_not",
    "__floordiv__": "floor_divide",
}
CASTS = frozenset({"to", "type", "type_as", "float", "half", "bfloat16", "double", "int", "long", "char", "bool"})
# Indexing, and what only makes, moves or labels a tensor.
_NO_OPS = re.compile(
    r"__[gs]etitem__|__deepcopy__|new(_.*)?|.*_like|tensor|as_tensor|cpu|cuda|pin_memory|clone|contiguous|flatten"
    r"|reshape|view|to_sparse.*|(requires_grad|detach|set|resize|resize_as|share_memory"
    r"|squeeze|unsqueeze|t|transpose|as_strided|zero|fill|copy)_"
)


def module_reference(scope: Mapping[str, Any]) -> str:
    """A module by its name if it is installed, and else by its file."""
    file = scope.get("__file__")
    installed = not file or not file.endswith(".py") or {"site-packages", "dist-packages"} & set(Path(file).parts)
    return str(scope["__name__"] if installed else Path(str(file)).resolve())


class Targets(dict[Any, Target | None]):
    """By function; None for one that is no op."""

    def __init__(self, catalog: Mapping[str, CatalogCall]) -> None:
        self.catalog = catalog
        self.references: dict[Any, str] = {}
        self.definers: dict[str, str] = {}  # custom op -> the module whose import defines it
        for space, owner in _SPACES.items():
            members = {name: getattr(owner, name) for name in dir(owner)} if owner is Tensor else vars(owner)
            # A function may have several names, and its own goes first.
            for name, found in sorted(members.items(), key=lambda item: item[0].startswith("_")):
                if callable(found) and not isinstance(found, type):
                    self.references.setdefault(found, f"{space}.{name}")
        self.ops: dict[str, str] = {}  # reference -> catalog op
        for op, call in catalog.items():
            space, _, name = (call.torch or "").rpartition(".")
            self.ops.setdefault(f"{space}.{name}", op)
            if space == "torch" and name != "where":  # that method takes its arguments in another order
                for other in (f"Tensor.{name}", f"Tensor.{name}_", f"nn.functional.{name}"):
                    self.ops.setdefault(f"torch.{other}", op)

    def note_definitions(self) -> None:
        define: Callable[..., Any] = torch.library.Library.define

        def noting(library: Any, schema: str, *args: Any, **keywords: Any) -> Any:
            frame: FrameType | None = sys._getframe(1)
            while frame and not is_outside_torch(frame.f_globals.get("__name__", "")):
                frame = frame.f_back
            if frame:
                name = schema.partition("(")[0].partition(".")[0].rpartition("::")[2].strip()
                self.definers[f"{library.ns}.{name}"] = module_reference(frame.f_globals)
            return define(library, schema, *args, **keywords)

        torch.library.Library.define = noting  # type: ignore[method-assign,assignment]

    def own(self, name: str, reference: str, function: Callable[..., Any]) -> Target:
        """It is taken for the catalog's op of that name, and yet keeps a spec apart from torch's."""
        plain = name.rpartition(".")[2].replace("_", "").lower()
        extends = next((op for op in self.catalog if op.replace("_", "") == plain), None)
        return Target(name.lstrip("_"), reference, function, extends, own=True)

    def __missing__(self, function: Any) -> Target | None:
        name = getattr(function, "__name__", "")
        if name in ("__get__", "__set__", "__delete__"):  # of a property; each is a new object
            return None
        self[function] = self._target(function, name)
        return self[function]

    def _target(self, function: Any, name: str) -> Target | None:
        if isinstance(function, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
            space, name, *_ = str(function).split(".")
            if space in ("aten", "prims", "profiler"):
                return Target(f"{space}.{name}", f"torch.ops.{function}", function)
            # An extension that is written in C++ usually has its namespace for a name.
            named = next((each for each in list(sys.modules) if each.rpartition(".")[2] == space), None)
            module = self.definers.get(f"{space}.{name}", named)
            return self.own(f"{space}.{name}", f"{f'{module}:' if module else ''}torch.ops.{function}", function)
        if function not in self.references or _NO_OPS.fullmatch(name):
            return None
        reference = self.references[function]
        if (name := reference.rpartition(".")[2]) in _OPERATORS:
            function, reference = getattr(torch, _OPERATORS[name]), f"torch.{_OPERATORS[name]}"
        name = reference.rpartition(".")[2]
        if not (op := self.ops.get(reference)):
            name = name.strip("_") if name.endswith("__") else name.lstrip("_")
            return Target(reference.replace(".", "_") if name in self.catalog else name, reference, function)
        if name.endswith("_"):
            return Target(name, reference, function, op)
        return Target(op, self.catalog[op].torch or reference, function, op)
