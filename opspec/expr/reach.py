"""What a Python callable may use, read from its code without running it."""

from __future__ import annotations

import dis
import gc
import sys
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from types import CodeType, FunctionType, ModuleType
from typing import Any

from torch import Tensor

from opspec.expr.names import package_of

MAX_VALUES = 20_000  # the nearest are found first
_OPERATORS = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift"
_OTHERS = "call init getitem setitem neg pos abs invert lt le gt ge eq ne"
# The methods that run although no code names them.
_IMPLICIT = frozenset(
    {"forward", "backward", "setup_context"}
    | {f"__{side}{name}__" for name in _OPERATORS.split() for side in ("", "r", "i")}
    | {f"__{name}__" for name in _OTHERS.split()}
)
Owner = ModuleType | type


@cache
def _names(code: CodeType) -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
    """The globals, the attributes and the modules that some code names. A string may be meant for `getattr`."""
    steps = list(dis.get_instructions(code))
    globals_ = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    attributes = {step.argval for step in steps if step.opname.endswith(("_ATTR", "_METHOD", "IMPORT_FROM"))}
    attributes |= {text for text in code.co_consts if isinstance(text, str) and "getattr" in globals_}
    steps = [step for step in steps if step.opname != "EXTENDED_ARG"]
    imports = {"." * steps[i - 2].argval + step.argval for i, step in enumerate(steps) if step.opname == "IMPORT_NAME"}
    inner = [_names(each) for each in code.co_consts if isinstance(each, CodeType)]
    found = [
        frozenset(own).union(*(each[i] for each in inner)) for i, own in enumerate((globals_, attributes, imports))
    ]
    return found[0], found[1], found[2]


class Reach:
    """Follows globals, closures, imports, the attributes that the code names, and all that an object holds."""

    def __init__(
        self,
        roots: Iterable[object],
        enters: Callable[[str], bool],
        members: Callable[[Owner], Mapping[str, Any]] = vars,
    ) -> None:
        """`enters` takes a module's name, and says whether to read the code in it."""
        self.values: dict[int, object] = {}
        self.bindings: set[tuple[Owner, str]] = set()  # a class's may be inherited
        self.attributes = set(_IMPLICIT)
        self._enters, self._members = enters, members
        self._classes: list[type] = [Tensor]
        self._seen: set[tuple[int, frozenset[str]]] = set()
        self._queue: deque[tuple[object, frozenset[str]]] = deque((root, frozenset()) for root in roots)
        while self._queue and len(self.values) < MAX_VALUES:
            self._visit(*self._queue.popleft())
            for owner in () if self._queue else self._classes:  # any object may be of any class that was met
                inherited = {name for base in owner.__mro__ for name in self.attributes.intersection(vars(base))}
                self._follow(owner, {name for name in inherited if (owner, name) not in self.bindings}, frozenset())

    def _follow(self, owner: Owner, names: Iterable[str], attributes: frozenset[str]) -> None:
        members = self._members(owner)
        for name in names:
            if name in members:
                self._queue.append((members[name], attributes))
            if name in members or isinstance(owner, type):
                self.bindings.add((owner, name))

    def _visit(self, value: Any, attributes: frozenset[str]) -> None:
        """`attributes` are those named by the code that led here."""
        kind = type(value)
        if issubclass(kind, ModuleType):
            self.values[id(value)] = value
            if (id(value), attributes) not in self._seen:
                self._seen.add((id(value), attributes))
                self._follow(value, attributes, attributes)
        elif id(value) not in self.values and kind not in (str, int, float) and not issubclass(kind, Tensor):
            self.values[id(value)] = value
            if kind is FunctionType:
                self._read(value)
            elif issubclass(kind, type):
                self._classes += (base for base in value.__mro__ if self._enters(base.__module__))
            else:
                self._queue.extend((held, attributes) for held in gc.get_referents(value))

    def _read(self, function: FunctionType) -> None:
        scope, attributes = function.__globals__, frozenset[str]()
        if self._enters(str(scope.get("__name__"))):
            globals_, attributes, imports = _names(function.__code__)
            self.attributes |= attributes
            module = sys.modules.get(scope.get("__name__", ""))
            if module and vars(module) is scope:
                self._follow(module, globals_, attributes)
            else:
                self._queue.extend((scope[name], attributes) for name in globals_ if name in scope)
            for name in imports:
                with suppress(ImportError):
                    name = resolve_name(name, scope.get("__package__"))
                self._queue.extend((sys.modules.get(each), attributes) for each in (name, package_of(name)))
        held = function.__closure__, function.__defaults__, function.__kwdefaults__
        self._queue.extend((each, attributes) for each in held)


@cache
def is_outside_python(module_name: str) -> bool:
    return package_of(module_name) not in sys.stdlib_module_names and package_of(module_name) != "opspec"


def is_outside_torch(module_name: str) -> bool:
    """Neither Python's own code, nor opspec's, torch's or NumPy's."""
    return is_outside_python(module_name) and package_of(module_name) not in ("torch", "numpy")
