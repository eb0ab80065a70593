"""The `c` form: a function in a C or C++ file, or in a built library."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import torch

from opspec.backends.c.arguments import KINDS, POINTER, encoded, inferred, macros, positional, symbol_for
from opspec.backends.c.build import Source, library
from opspec.backends.c.shim import HOST_TYPES
from opspec.backends.native import LANGUAGES, file_and_symbol, words
from opspec.backends.protocol import Call, Form, Kernel
from opspec.expr.names import names_in
from opspec.verdict import Stop, Verdict, stop

T = TypeVar("T")

_libc = ctypes.CDLL(None)
_CTYPES: dict[str, Any] = {
    POINTER: ctypes.c_void_p,
    "bool": ctypes.c_bool,
    **{kind: getattr(ctypes, f"c_{kind}") for kind in KINDS if "int" in kind and kind != POINTER},
    # Halves travel in the low bits of a float's register.
    **dict.fromkeys(("float16", "bfloat16", "float32"), ctypes.c_float),
    "float64": ctypes.c_double,
}


class Builds(Generic[T]):
    """What was made for each dtype and config. A failure is kept too, so that the compiler is asked once."""

    def __init__(self, make: Callable[[Call], T]) -> None:
        self._make = make
        self._made: dict[tuple[str, str], T | Verdict] = {}

    def of(self, call: Call) -> T:
        key = call.dtype, repr(call.config)
        if key not in self._made:
            try:
                self._made[key] = self._make(call)
            except Stop as failure:
                self._made[key] = failure.verdict
        made = self._made[key]
        if isinstance(made, Verdict):
            raise Stop(made)
        return made


class _Function(NamedTuple):
    name: str
    call: Any
    kinds: Sequence[str] = ()


class _Native:
    def __init__(self, form: Form, find: Callable[[Call], _Function]) -> None:
        self.form = form
        self.path, self.symbol = file_and_symbol(form)
        if not self.path.is_file():
            raise stop("load", f"there is no file {self.path}")
        self.functions = Builds(find)
        # Loading a -ffast-math library turns flush-to-zero on, and so do some kernels. Left on, it would spoil
        # the golden and every later kernel.
        self.float_modes = ctypes.create_string_buffer(1024)
        _libc.fegetenv(self.float_modes)

    def open(self, path: Path) -> ctypes.CDLL:
        try:
            return ctypes.CDLL(str(path))
        except OSError as error:
            raise stop("load", f"cannot load {self.path.name}: {str(error).removeprefix(f'{path}: ')}") from None
        finally:
            self.tidy()

    def tidy(self) -> None:
        _libc.fesetenv(self.float_modes)
        _libc.fflush(None)  # so that what it printed goes with its own case

    def values(self, call: Call) -> tuple[Any, ...]:
        values = positional(self.form, call)
        if call.device.type != "cpu":
            torch.accelerator.synchronize(call.device)  # the function may launch on a stream of its own
        return values


class _Compiled(_Native):
    def __init__(self, form: Form) -> None:
        super().__init__(form, self._build)

    def _build(self, call: Call) -> _Function:
        flags = (*macros(self.form, call.config, HOST_TYPES), *words(self.form.options.get("flags", ())))
        name = symbol_for(self.symbol, call.dtype, HOST_TYPES)
        shim = self.open(library(Source(self.path, self.form.folder, flags), name))
        shim.opspec_kinds.restype = ctypes.POINTER(ctypes.c_int)
        shim.opspec_call.restype = ctypes.c_char_p
        indexes = itertools.takewhile(lambda index: index >= 0, shim.opspec_kinds())
        return _Function(name, shim.opspec_call, [KINDS[index] for index in indexes])

    def bind(self, call: Call) -> Callable[[], None]:
        name, function, kinds = self.functions.of(call)
        values = self.values(call)
        slots = b"".join([part.ljust(8, b"\0") for part in encoded(name, kinds, values, call.device.type)])

        def launch(kept: object = values) -> None:
            thrown = function(slots)
            self.tidy()
            if thrown is not None:
                raise RuntimeError(f"{name} threw: {thrown.decode(errors='replace')}")

        return launch


class _Built(_Native):
    def __init__(self, form: Form) -> None:
        super().__init__(form, self._find)
        self.library = self.open(self.path)

    def _find(self, call: Call) -> _Function:
        if unused := sorted(call.config.keys() - names_in(self.form.args or "")):
            raise stop("load", f"{self.path.name} is already built, so config {unused[0]} must be passed in `args`")
        name = symbol_for(self.symbol, call.dtype, HOST_TYPES)
        try:
            function = self.library[name]
        except AttributeError:
            raise stop("load", f'{self.path.name} exports no {name} (in C++, declare it extern "C")') from None
        function.restype = None
        return _Function(name, function)

    def bind(self, call: Call) -> Callable[[], None]:
        name, function, _ = self.functions.of(call)
        values = self.values(call)
        kinds = [inferred(value) for value in values]
        parts = encoded(name, kinds, values, call.device.type)
        passed = [_CTYPES[kind].from_buffer_copy(part.ljust(8, b"\0")) for kind, part in zip(kinds, parts, strict=True)]

        def launch(kept: object = values) -> None:
            function(*passed)
            self.tidy()

        return launch


def load(form: Form, device: torch.device) -> Kernel:
    return _Compiled(form) if file_and_symbol(form)[0].suffix in LANGUAGES else _Built(form)
