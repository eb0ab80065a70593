"""Values and a spec's expressions as Python source that needs no opspec."""

from __future__ import annotations

import ast
import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import torch

from opspec.dtypes import DType, canonical
from opspec.expr.names import names_in
from opspec.expr.runtime import BUILT_IN, Spellings, is_own
from opspec.repro.dump import Unsupported
from opspec.repro.dump.manifest import Stored


def quoted(text: object) -> str:
    """A string literal, in double quotes where that needs no escapes."""
    source = repr(str(text))
    return f'"{source[1:-1]}"' if '"' not in source and source[0] == "'" else source


def literal(value: Any, names: Mapping[Any, str] = {}) -> str:
    """`names` are the variables that hold tensors, by their `id`, and shared files, by their name."""
    if isinstance(value, Stored):
        return _view(value, names.get(value.file))
    if isinstance(value, torch.Tensor) and id(value) in names:
        return names[id(value)]
    if isinstance(value, torch.dtype | DType):
        return f"torch.{canonical(value)}"
    if isinstance(value, np.generic):
        return literal(value.item())
    if isinstance(value, complex) or (isinstance(value, float) and not math.isfinite(value)):
        return f"{type(value).__name__}({quoted(value)})"
    if isinstance(value, list | tuple):
        items = ", ".join(literal(item, names) for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {literal(item, names)}" for key, item in value.items()) + "}"
    if value is None or isinstance(value, int | float | str):
        return quoted(value) if isinstance(value, str) else repr(value)
    raise Unsupported(f"a {type(value).__name__} cannot be written in a script")


def loading(stored: Stored) -> str:
    return f"load({quoted(stored.file)}, torch.{stored.dtype})"


def _view(stored: Stored, shared: str | None) -> str:
    if 0 in stored.shape:
        return f"torch.empty_strided({stored.shape}, {stored.stride}, dtype=torch.{stored.dtype}, device=DEVICE)"
    if shared or stored.offset or stored.stride != [*torch.empty(stored.shape, device="meta").stride()]:
        return f"{shared or loading(stored)}.as_strided({stored.shape}, {stored.stride}, {stored.offset})"
    return f"{loading(stored)}.view({stored.shape})"


class Function(ast.NodeTransformer):
    """One function of the script. It takes the inputs that its expressions use, and defines the other names."""

    def __init__(self, scope: Mapping[str, Any], parameters: Collection[str]) -> None:
        self.scope, self.parameters = scope, parameters
        self.used: dict[str, None] = {}
        self.renamed: Mapping[str, str] = {}
        self.body: list[str] = []

    def owns(self, name: str) -> bool:
        return is_own(name, self.scope)

    def arguments(self, source: str, renamed: Mapping[str, str] = {}) -> list[str]:
        """The items of an argument list; an expression is a list of one."""
        self.renamed = renamed
        call = self.visit(ast.parse(f"_({source}\n)", mode="eval").body)
        items = [ast.unparse(node) for node in (*call.args, *call.keywords)]
        self.used |= dict.fromkeys(sorted(names_in(", ".join(items))))
        return items

    def expression(self, source: str) -> str:
        return self.arguments(f"({source}\n)")[0]

    def value(self, value: Any) -> str:
        names = {id(self.scope[name]): name for name in self.parameters if name.isidentifier() and name in self.scope}
        source = literal(value, names)
        self.used |= dict.fromkeys(names_in(source))
        return source

    def _dtype(self, node: ast.expr) -> str | None:
        built_in = isinstance(node, ast.Name) and not self.owns(node.id) and BUILT_IN.get(node.id)
        return str(built_in) if isinstance(built_in, DType) else None

    def visit_Name(self, node: ast.Name) -> ast.AST:
        dtype = self._dtype(node)
        return ast.parse(f"torch.{dtype}" if dtype else self.renamed.get(node.id, node.id), mode="eval").body

    def visit_Call(self, node: ast.Call) -> Any:
        # `int32(n)` tells a C type, which the script states apart.
        return self.visit(node.args[0]) if self._dtype(node.func) else self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        # Unlike opspec's own, torch's dtypes equal no text, so other comparisons are left alone.
        return self.generic_visit(Spellings("torch.{}").visit(node) if "dtype" in ast.unparse(node) else node)

    @property
    def signature(self) -> str:
        return ", ".join([*(name for name in self.parameters if name in self.used), "**_rest"])

    @property
    def lines(self) -> list[str]:
        own = [name for name in self.used if name not in self.parameters and self.owns(name)]
        return [*(f"{name} = {literal(self.scope[name])}" for name in own), *self.body]
