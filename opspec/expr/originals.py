"""Kernel code may rebind a function, as in `F.gelu = mine`. A golden that called it would then be the kernel.

So the members of each module and class are noted as they are after its import, and a golden runs with those.
"""

from __future__ import annotations

import builtins
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice
from operator import is_, itemgetter
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, TypeVar

from opspec.expr.names import package_of
from opspec.expr.reach import Owner, Reach, is_outside_python

T = TypeVar("T")
_COMPUTING = ("math", "cmath", "operator")  # of the standard library
# Of torch's own Python code, that which a golden's arithmetic goes through.
_TORCH_OPS = ("torch.nn.functional", "torch.nn.modules.", "torch.functional")
_noted: dict[int, tuple[Owner, dict[str, Any]]] = {}
_rebound_by_golden = False


def _namespace(module: object) -> dict[str, Any]:
    """`vars` would make a lazy module load."""
    return object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}


def _is_loading(module: object) -> bool:
    return getattr(_namespace(module).get("__spec__"), "_initializing", False)


def note(modules: Iterable[tuple[str, Any]]) -> None:
    for name, module in list(modules):
        if id(module) in _noted or not (is_outside_python(name) or name in _COMPUTING) or _is_loading(module):
            continue
        if members := dict(_namespace(module)):
            _noted[id(module)] = module, members
        for member in members.values():
            if issubclass(type(member), type) and vars(member).get("__module__") == name:
                _noted.setdefault(id(member), (member, dict(vars(member))))


@contextmanager
def noting_imports(is_kernel: Callable[[Mapping[str, Any]], bool]) -> Iterator[None]:
    """Note a package as soon as the `import` of another's returns, since the next line may rebind a function in it.

    `is_kernel` takes a module's globals.
    """
    plain = builtins.__import__

    def noting(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        before = len(sys.modules)
        module = plain(name, globals, locals, fromlist, level)
        if len(sys.modules) > before and globals:
            importer = package_of(globals.get("__name__"))
            package = importer if level else package_of(name)
            if is_kernel(globals) or (package != importer and not _is_loading(sys.modules.get(package))):
                new = islice(sys.modules.copy().items(), before, None)
                note(each for each in new if package_of(each[0]) == package)
        return module

    builtins.__import__ = noting
    try:
        yield
    finally:
        if builtins.__import__ is noting:
            builtins.__import__ = plain
        note(sys.modules.items())


def _members(owner: Owner) -> Mapping[str, Any]:
    noted = _noted.get(id(owner))
    return noted[1] if noted else vars(owner)


def _is_function(owner: Owner, name: str) -> bool:
    """Whether the name stood for code at first. Other members, such as caches and flags, may rightly change."""
    for each in owner.__mro__ if isinstance(owner, type) else [owner]:
        if name in (members := _members(each)):
            found = members[name]
            return callable(found) or issubclass(type(found), ModuleType) or hasattr(type(found), "__get__")
    return False


def _function(value: Any) -> Any:
    return value.func if type(value) is partial else value.fget if type(value) is property else value


def _package(value: object) -> str | None:
    """The package that holds a Python function's code."""
    function = _function(value)
    return package_of(function.__globals__.get("__name__")) if type(function) is FunctionType else None


def _is_reloaded(owner: Owner, name: str, found: object) -> bool:
    """An extension that is loaded again gets new functions. Triton does that with its launcher for each kernel."""
    return type(found) is BuiltinFunctionType and (found.__module__, found.__name__) == (owner.__name__, name)


def _rebindings() -> Iterator[tuple[Owner, str, Any]]:
    for owner, noted in list(_noted.values()):
        now = vars(owner) if isinstance(owner, type) else _namespace(owner)
        if len(now) != len(noted) or not all(map(is_, now.values(), noted.values())):
            for name, found in list(now.items()):
                changed = found is not noted.get(name) and not _is_reloaded(owner, name, found)
                if changed and _is_function(owner, name) and _package(found) != "opspec":
                    yield owner, name, found


def accept_rebindings() -> None:
    """Those that a golden's own file has just made."""
    global _rebound_by_golden
    for owner, name, found in _rebindings():
        _noted[id(owner)][1][name] = found
        _rebound_by_golden |= not _wraps_itself(owner, found)


def _wraps_itself(owner: Owner, found: Any) -> bool:
    """A library may put private code in a function's place when more of it is imported, as torch's compiler does."""
    package, function = package_of(owner.__module__ if isinstance(owner, type) else owner.__name__), _function(found)
    if _package(found) != package or package_of(function.__module__) != package:
        return False
    return bool(function.__closure__) or function.__name__.startswith(("_", "<"))


def any_rebound() -> bool:
    """Whether code that is loaded from now on could get something else than a library's own function."""
    return _rebound_by_golden or not all(_wraps_itself(owner, found) for owner, _, found in _rebindings())


def _computes(module_name: str) -> bool:
    if package_of(module_name) == "torch":
        return module_name.startswith(_TORCH_OPS) and module_name != "torch.nn.modules.module"
    return is_outside_python(module_name)


def _bind(owner: Owner, name: str, value: Any) -> None:
    if value is None:
        delattr(owner, name)
    else:
        setattr(owner, name, value)


class _Watched:
    """Some functions of one module or class."""

    def __init__(self, owner: Owner, names: list[str]) -> None:
        self.owner, self.names, self.now, self.noted = owner, names, vars(owner), _noted[id(owner)][1]
        own = [name for name in names if name in self.noted]
        self.pick: Callable[[Mapping[str, Any]], object] = itemgetter(*own) if own else len
        self.clean: object = None

    def rebound(self) -> list[tuple[_Watched, str, Any]]:
        """Quick while nothing changes. The length grows when a class is given a function that it had inherited."""
        try:
            state = len(self.now), self.pick(self.now)
        except KeyError:
            state = None
        if state and state == self.clean:
            return []
        found = ((name, self.now.get(name)) for name in self.names)
        rebound = [
            (self, name, new) for name, new in found if new is not self.noted.get(name) and _package(new) != "opspec"
        ]
        if not rebound:
            self.clean = state
        return rebound


class Originals:
    """Runs code with the original of each function that it can reach."""

    def __init__(self, roots: Iterable[object]) -> None:
        self.roots = tuple(roots)
        self._find()

    def _find(self) -> None:
        note(sys.modules.items())
        self.modules = len(sys.modules)
        names = defaultdict(list)
        for owner, name in Reach(self.roots, _computes, _members).bindings:
            if id(owner) in _noted and _is_function(owner, name):
                names[owner].append(name)
        self.watched = [_Watched(*each) for each in names.items()]

    def _rebound(self) -> list[tuple[_Watched, str, Any]]:
        return [each for watched in self.watched for each in watched.rebound()]

    def run(self, function: Callable[..., T], *args: Any) -> T:
        if len(sys.modules) != self.modules:
            self._find()
        rebound = self._rebound()
        for watched, name, _ in rebound:
            _bind(watched.owner, name, watched.noted.get(name))
        try:
            return function(*args)
        finally:
            set_up = self._rebound()  # by the code itself, as one does that loads a function on its first call
            for watched, name, found in set_up:
                watched.noted[name] = found
            for watched, name, found in rebound:
                _bind(watched.owner, name, found)
            if set_up or len(sys.modules) != self.modules:
                self._find()


note(sys.modules.items())
