"""The `triton` form: a @triton.jit function, its grid and its arguments."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Mapping
from typing import Any

import torch
import triton
import triton.language as tl

from opspec.backends import launching
from opspec.backends.protocol import Call, Form
from opspec.backends.python import source_of
from opspec.backends.python.caller import evaluated, unwrapped
from opspec.backends.python.frameworks.closure import Args, Keywords
from opspec.backends.triton import precompile
from opspec.expr import importer, references
from opspec.expr.names import names_in
from opspec.expr.runtime import is_own
from opspec.verdict import stop

# The dtypes that Triton calls by another name than torch.
RENAMED = {
    "bool": "int1",
    "float8_e4m3fn": "float8e4nv",
    "float8_e4m3fnuz": "float8e4b8",
    "float8_e5m2": "float8e5",
    "float8_e5m2fnuz": "float8e5b16",
}


class TritonKernel:
    def __init__(self, form: Form, device: torch.device) -> None:
        kernel = references.resolve(form.target, form.folder)
        self.kernel, self.form = kernel, form
        # Before Triton 3.6, an interpreted function is no KernelInterface.
        if not isinstance(kernel, triton.runtime.KernelInterface) and type(kernel).__name__ != "InterpretedFunction":
            raise self._error("is no @triton.jit function; a function that launches one is a `python` kernel")
        self.roots = references.roots(form.target, form.folder)
        self.grid = source_of(form.options["grid"])
        self.used = names_in(form.args or "") | names_in(self.grid)
        self.chosen: set[str] = set()  # the parameters that an autotuner or a heuristic sets
        while not inspect.isfunction(kernel):
            self.chosen.update(getattr(kernel, "values", ()), *(c.all_kwargs() for c in getattr(kernel, "configs", ())))
            kernel = kernel.fn
        self.signature = inspect.signature(kernel)

    def precompile(self, call: Call) -> None:
        precompile.compile_only(self.kernel, *self._converted(call))

    def bind(self, call: Call) -> Callable[[], Any]:
        args, keywords = self._converted(call)
        run = self.kernel[lambda meta: self._grid(meta, call)]

        def launch() -> None:
            launching.is_blank = call.is_blank
            try:
                run(*args, **keywords)
            except Exception as error:
                if isinstance(error, KeyError) and "unrecognised" in str(error):
                    raise stop("load", f"Triton refuses the config: {error.args[0]}") from None
                if verdict := launching.verdict_on(error):
                    raise verdict from None
                raise

        return launch

    def arguments(self, call: Call) -> tuple[Args, Keywords]:
        parameters = self.signature.parameters
        args: Args = ()
        keywords: Keywords = {}
        if self.form.args is not None:
            args, keywords = evaluated(self.form.args, call.scope)
        elif not all(name in parameters or f"{name}_ptr" in parameters for name in call.inputs):
            args = tuple(call.inputs.values())
        positional = list(parameters)[: len(args)]
        if len(args) > len(parameters):
            raise self._error(f"takes {len(parameters)} arguments and is given {len(args)}")
        if self.form.args is None and (lacking := call.attrs.keys() - parameters.keys() - self.used):
            raise self._error(f"has no parameter '{min(lacking)}'; say how to call it with `args`")
        keywords = {**{name: value for name, value in call.config.items() if name not in self.used}, **keywords}
        for name in keywords:  # the interpreter ignores unknown keywords; launch options are all lower case
            if name not in parameters and not name.islower():
                raise self._error(f"has no parameter '{name}'")
        if twice := keywords.keys() & positional:
            raise self._error(f"is given '{min(twice)}' twice: by position in `args`, and by name")
        if twice := self.chosen & {*positional, *keywords, *call.config}:
            raise self._error(f"chooses '{min(twice)}' by its own autotuner or heuristic, so the spec cannot give it")

        for name in list(parameters)[len(args) :]:
            if name in keywords or name in self.chosen:
                continue
            if own := next((own for own in (name, name.removesuffix("_ptr")) if is_own(own, call.scope)), None):
                keywords[name] = unwrapped(call.scope[own])
            elif parameters[name].default is inspect.Parameter.empty:
                raise self._error(f"gets nothing for '{name}'; give it in `args` or `config`")
        return args, keywords

    def _converted(self, call: Call) -> tuple[Args, Keywords]:
        importer.enter(self.roots)
        args, keywords = self.arguments(call)
        return tuple(map(for_triton, args)), {name: for_triton(value) for name, value in keywords.items()}

    def _error(self, text: str) -> BaseException:
        return stop("load", f"{self.form.target} {text}")

    def _grid(self, meta: Mapping[str, Any], call: Call) -> tuple[int, ...]:
        """`grid` sees the kernel's parameters too. A spec's name overrides one, unless Triton chose its value."""
        visible = {name: value for name, value in meta.items() if name in self.chosen or not is_own(name, call.scope)}
        try:
            sizes, _ = evaluated(self.grid, {**call.scope, **visible})
            if len(sizes) == 1 and isinstance(sizes[0], tuple | list):
                sizes = tuple(sizes[0])
            grid = tuple(map(operator.index, sizes))
        except Exception as error:
            raise stop("load", f"grid `{self.grid}`: {type(error).__name__}: {error}") from None
        if not 1 <= len(grid) <= 3 or min(grid) < 0:
            raise stop("load", f"grid `{self.grid}` is {grid}: expected one to three sizes, none negative", "bad grid")
        return grid


def for_triton(value: Any) -> Any:
    if isinstance(value, torch.dtype):
        name = str(value).removeprefix("torch.")
        return getattr(tl, RENAMED.get(name, name))
    return tuple(map(for_triton, value)) if isinstance(value, list | torch.Size) else value
