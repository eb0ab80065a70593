"""Loads a C or C++ function, and calls it through ctypes."""

from __future__ import annotations

import ctypes
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from opspec.backends.c import LANGUAGES
from opspec.backends.c.arguments import KINDS, POINTER, encoded, inferred, macros, positional, symbol_for
from opspec.backends.c.build import SourceFile, library
from opspec.backends.c.shim import HOST_TYPES
from opspec.backends.native import file_and_symbol, words
from opspec.backends.protocol import Call, Form, Kernel
from opspec.expr.names import names_in
from opspec.verdict import Stop, Verdict, stop

_libc = ctypes.CDLL(None)
_CTYPES: dict[str, Any] = {
    POINTER: ctypes.c_void_p,
    "bool": ctypes.c_bool,
    **{kind: getattr(ctypes, f"c_{kind}") for kind in KINDS if "int" in kind and kind != POINTER},
    # A 16-bit float is passed in the low bits of a float's register.
    **dict.fromkeys(("float16", "bfloat16", "float32"), ctypes.c_float),
    "float64": ctypes.c_double,
}


class NativeFunction(NamedTuple):
    name: str
    handle: Any
    kinds: Sequence[str] = ()  # of its parameters


class NativeKernel(ABC):
    """A function in a file, loaded once for each dtype and config. The `cuda` form builds on it too."""

    types = HOST_TYPES

    def __init__(self, form: Form) -> None:
        self.form = form
        self.path, self.symbol = file_and_symbol(form)
        if not self.path.is_file():
            raise stop("load", f"there is no file {self.path}")
        self._functions: dict[tuple[str, str], NativeFunction | Verdict] = {}

    @abstractmethod
    def _load(self, name: str, call: Call) -> NativeFunction: ...

    def source(self, call: Call) -> SourceFile:
        flags = (*macros(self.form, call.config, self.types), *words(self.form.options.get("flags", ())))
        return SourceFile(self.path, self.form.folder, flags)

    def function(self, call: Call) -> NativeFunction:
        key = call.dtype, repr(call.config)
        if key not in self._functions:
            try:
                self._functions[key] = self._load(symbol_for(self.symbol, call.dtype, self.types), call)
            except Stop as failure:  # kept, so that the compiler is asked once
                self._functions[key] = failure.verdict
        if isinstance(found := self._functions[key], Verdict):
            raise Stop(found)
        return found


class _LibraryKernel(NativeKernel):
    def __init__(self, form: Form) -> None:
        super().__init__(form)
        # Loading a -ffast-math library turns flush-to-zero on, and so do some kernels. Left on, it would change
        # the results of the golden and of every later kernel.
        self.float_modes = ctypes.create_string_buffer(1024)
        _libc.fegetenv(self.float_modes)

    def open(self, path: Path) -> ctypes.CDLL:
        try:
            return ctypes.CDLL(str(path))
        except OSError as error:
            raise stop("load", f"cannot load {self.path.name}: {str(error).removeprefix(f'{path}: ')}") from None
        finally:
            self.clean_up()

    def clean_up(self) -> None:
        _libc.fesetenv(self.float_modes)
        _libc.fflush(None)  # so that what it printed goes with its own case

    def values(self, call: Call) -> tuple[Any, ...]:
        values = positional(self.form, call)
        if call.device.type != "cpu":
            torch.accelerator.synchronize(call.device)  # the function may launch on a stream of its own
        return values


class _Compiled(_LibraryKernel):
    def _load(self, name: str, call: Call) -> NativeFunction:
        shim = self.open(library(self.source(call), name))
        shim.opspec_kinds.restype = ctypes.POINTER(ctypes.c_int)
        shim.opspec_call.restype = ctypes.c_char_p
        indexes = itertools.takewhile(lambda index: index >= 0, shim.opspec_kinds())
        return NativeFunction(name, shim.opspec_call, [KINDS[index] for index in indexes])

    def bind(self, call: Call) -> Callable[[], None]:
        name, function, kinds = self.function(call)
        values = self.values(call)
        slots = b"".join([part.ljust(8, b"\0") for part in encoded(name, kinds, values, call.device.type)])

        def launch(kept: object = values) -> None:
            thrown = function(slots)
            self.clean_up()
            if thrown is not None:
                raise RuntimeError(f"{name} threw: {thrown.decode(errors='replace')}")

        return launch


class _Built(_LibraryKernel):
    def __init__(self, form: Form) -> None:
        super().__init__(form)
        self.library = self.open(self.path)

    def _load(self, name: str, call: Call) -> NativeFunction:
        if unused := sorted(call.config.keys() - names_in(self.form.args or "")):
            raise stop("load", f"{self.path.name} is already built, so config {unused[0]} must be passed in `args`")
        try:
            function = self.library[name]
        except AttributeError:
            raise stop("load", f'{self.path.name} exports no {name} (in C++, declare it extern "C")') from None
        function.restype = None
        return NativeFunction(name, function)

    def bind(self, call: Call) -> Callable[[], None]:
        name, function, _ = self.function(call)
        values = self.values(call)
        kinds = [inferred(value) for value in values]
        parts = encoded(name, kinds, values, call.device.type)
        passed = [_CTYPES[kind].from_buffer_copy(part.ljust(8, b"\0")) for kind, part in zip(kinds, parts, strict=True)]

        def launch(kept: object = values) -> None:
            function(*passed)
            self.clean_up()

        return launch


def load(form: Form, device: torch.device) -> Kernel:
    return _Compiled(form) if file_and_symbol(form)[0].suffix in LANGUAGES else _Built(form)
