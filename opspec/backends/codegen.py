"""Values, a spec's expressions and opspec's own helpers, as source for a dumped script that runs without opspec.

`Backend.repro` names a function `write(writer, form, kernel, call)`. It appends to `writer.body` the lines that call
the kernel, and returns the variables of its template: the file beside its module, with `.jinja` added to the name.
Two keys are special: `helpers` lists code to copy into the script, and `files` lists files to copy beside it.
"""

from __future__ import annotations

import ast
import dis
import inspect
import math
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np
import torch

from opspec.backends.protocol import Form
from opspec.dtypes import DType, canonical
from opspec.expr import importer, references
from opspec.expr.names import names_in, parse_arguments
from opspec.expr.runtime import BUILT_IN, Spellings, arguments, evaluate, is_own

Context = dict[str, Any]  # the variables of a template


class Unsupported(Exception):
    """A value or a call that a dump cannot hold. The message says why."""


def quoted(text: object) -> str:
    """A string literal, in double quotes where that needs no escapes."""
    source = repr(str(text))
    return f'"{source[1:-1]}"' if '"' not in source and source[0] == "'" else source


def literal(value: Any, sources: Mapping[int, str] = {}) -> str:
    """`sources` has the source of objects that have no literal, such as tensors, by their `id`."""
    if id(value) in sources:
        return sources[id(value)]
    if isinstance(value, torch.dtype | DType):
        return f"torch.{canonical(value)}"
    if isinstance(value, np.generic):
        return literal(value.item())
    if isinstance(value, complex) or (isinstance(value, float) and not math.isfinite(value)):
        return f"{type(value).__name__}({quoted(value)})"
    if isinstance(value, list | tuple):
        items = ", ".join(literal(item, sources) for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {literal(item, sources)}" for key, item in value.items()) + "}"
    if value is None or isinstance(value, int | float | str):
        return quoted(value) if isinstance(value, str) else repr(value)
    raise Unsupported(f"a {type(value).__name__} cannot be written in a script")


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (op.argval for op in dis.get_instructions(code) if op.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _global_names(inner)


def definitions(helpers: Iterable[Any]) -> list[str]:
    """The source of these functions and classes, each after the definitions in opspec that it uses.

    Imports are not copied, and neither is `opspec.verdict`: the template provides those names.
    """
    found: dict[str, str] = {}

    def copy(helper: Any) -> None:
        source = inspect.getsource(helper).strip()
        for name in _global_names(compile(source, "<helper>", "exec")):
            value = vars(sys.modules[helper.__module__]).get(name)
            if value is helper or name in found or name.startswith("__"):
                continue
            if isinstance(value, dict | str):
                found[name] = f"{name} = {literal(value)}"
            elif re.match(r"opspec\.(?!verdict)", getattr(value, "__module__", "")):
                copy(value)
        found[helper.__name__] = source

    for helper in helpers:
        copy(helper)
    return list(found.values())


def relative_path(path: Path | str, form: Form) -> str:
    """The path from the script's SOURCE, which is the spec's folder unless the user gives another."""
    relative = os.path.relpath(Path(path).resolve(), form.folder.resolve())
    return "SOURCE" if relative == "." else f"SOURCE / {quoted(relative)}"


def imported(form: Form) -> Context:
    """The variables that make the script import the form's target as `under_test`."""
    place, colon, name = form.target.strip().rpartition(":")
    roots, file = references.roots(form.target, form.folder), references.file_of(form.target, form.folder)
    if file:
        parts = file.relative_to(importer.package_root(file)).with_suffix("").parts
        importable = all(map(str.isidentifier, parts)) and parts[0] not in importer.RESERVED
        place = ".".join(parts) if importable and not file.with_suffix("").is_dir() else ""
    elif not colon:
        head, _, rest = name.partition(".")
        name = f"{references.SHORT_NAMES.get(head, head)}.{rest}"
    module = sys.modules.get((place or name).partition(".")[0])
    if not file and (origin := getattr(module, "__file__", None)) and importer.package_root(Path(origin)) == Path.cwd():
        roots = tuple(dict.fromkeys((*roots, str(Path.cwd()))))
    return {
        "roots": ", ".join(f"str({relative_path(root, form)})" for root in roots),
        "shadows": any(path.stem in importer.RESERVED for root in roots for path in Path(root).glob("*.py")),
        "file": file and not place and relative_path(file, form),
        "reference": name if file and not place else quoted(f"{place}{colon}{name}"),
    }


class FunctionWriter(ast.NodeTransformer):
    """Writes one function of the script. It takes the inputs that its expressions use, and defines the other names."""

    def __init__(self, scope: dict[str, Any], parameters: Collection[str]) -> None:
        self.scope, self.parameters = scope, parameters
        self.used: dict[str, None] = {}
        self.renamed: Mapping[str, str] = {}
        self.body: list[str] = []

    def owns(self, name: str) -> bool:
        return is_own(name, self.scope)

    def arguments(self, source: str, renamed: Mapping[str, str] = {}) -> list[str]:
        """The items of an argument list. `renamed` gives source to write in place of some names."""
        self.renamed = renamed
        call = self.visit(parse_arguments(source))
        items = [ast.unparse(node) for node in (*call.args, *call.keywords)]
        self.used |= dict.fromkeys(sorted(names_in(", ".join(items))))
        return items

    def expression(self, source: str) -> str:
        return self.arguments(f"({source}\n)")[0]

    def call_arguments(self, args: str | None, default: Iterable[str], keywords: Mapping[str, Any]) -> str:
        """`args` as the spec wrote them, or else the names in `default`; then the keywords that opspec adds."""
        written = arguments(args or "", self.scope)[1]
        items = self.arguments(", ".join(default) if args is None else args)
        tensors = {id(self.scope[name]): name for name in self.parameters if torch.is_tensor(self.scope.get(name))}
        items += [f"{name}={literal(value, tensors)}" for name, value in keywords.items() if name not in written]
        self.used |= dict.fromkeys(sorted(names_in(", ".join(items))))
        return ", ".join(items)

    def sizes(self, source: str, renamed: Mapping[str, str] = {}) -> str:
        """A tuple, from one size, several, or one expression that gives several."""
        items = self.arguments(source, renamed)
        with suppress(NameError):  # an autotuner defines some names only at the launch
            if len(items) == 1 and isinstance(evaluate(source, self.scope), tuple | list):
                return f"tuple({items[0]})"
        return f"({', '.join(items)}{',' * (len(items) == 1)})"

    def _dtype(self, node: ast.expr) -> str | None:
        built_in = isinstance(node, ast.Name) and not self.owns(node.id) and BUILT_IN.get(node.id)
        return str(built_in) if isinstance(built_in, DType) else None

    def visit_Name(self, node: ast.Name) -> ast.AST:
        dtype = self._dtype(node)
        return ast.parse(f"torch.{dtype}" if dtype else self.renamed.get(node.id, node.id), mode="eval").body

    def visit_Call(self, node: ast.Call) -> Any:
        # `int32(n)` only gives an argument's C type, and the script lists the types separately.
        return self.visit(node.args[0]) if self._dtype(node.func) else self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        # A torch dtype never equals a string, so strings become dtypes only in comparisons that mention `dtype`.
        return self.generic_visit(Spellings("torch.{}").visit(node) if "dtype" in ast.unparse(node) else node)

    @property
    def signature(self) -> str:
        return ", ".join([*(name for name in self.parameters if name in self.used), "**_rest"])

    @property
    def lines(self) -> list[str]:
        own = [name for name in self.used if name not in self.parameters and self.owns(name)]
        return [*(f"{name} = {literal(self.scope[name])}" for name in own), *self.body]
