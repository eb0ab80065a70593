"""Lets a kernel's file import the files beside it, even if another folder has files of the same names."""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

Roots = tuple[str, ...]

# A kernel's file may well be called `select.py` or `triton.py`, and still need the real one.
RESERVED = sys.stdlib_module_names | {"cuda", "cupy", "jax", "numpy", "opspec", "paddle", "pypto", "torch", "triton"}


class _Loader(SourceFileLoader):
    """Neither writes `__pycache__` into the user's folder, nor trusts one."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _Finder:
    def __init__(self) -> None:
        self.roots: Roots = ()
        self.root_of: dict[str, str] = {}  # top-level module -> the folder that it now comes from
        self.displaced: dict[tuple[str, str], dict[str, ModuleType]] = {}  # out of sys.modules; by name and folder

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if path is None:
            root = _find_root(name, self.roots)
            if root is None:
                return None
            self.root_of[name], path = root, [root]
        elif name.partition(".")[0] not in self.root_of:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec

    def enter(self, roots: Roots) -> None:
        """Import from these folders from now on, and swap out the modules of the same names from other folders."""
        if roots == self.roots:
            return
        self.roots = roots
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        for name, old in list(self.root_of.items()):
            new = _find_root(name, roots)
            if new not in (None, old):
                modules = [key for key in sys.modules if key.partition(".")[0] == name]
                self.displaced[name, old] = {key: sys.modules.pop(key) for key in modules}
                sys.modules.update(self.displaced.pop((name, new), {}))
                self.root_of[name] = new


_FINDER = _Finder()
enter = _FINDER.enter


@cache
def _find_root(name: str, roots: Roots) -> str | None:
    """The first folder that has this top-level module."""
    if name in RESERVED:
        return None
    specs = {root: spec for root in roots if (spec := PathFinder.find_spec(name, [root]))}
    for root, spec in specs.items():
        if spec.origin:
            return root
    # As in Python itself, a folder without `__init__.py` hides no installed package.
    others = (finder.find_spec(name, None) for finder in sys.meta_path if finder is not _FINDER)
    return next(iter(specs)) if specs and not any(spec and spec.origin for spec in others) else None


def package_root(file: Path) -> Path:
    return next((folder for folder in file.parents if not (folder / "__init__.py").exists()), file.parent)


def roots(file: Path | None, folder: Path) -> Roots:
    """The file's own folder, the one that holds its package, and the spec's."""
    folders = (file.parent, package_root(file), folder) if file else (folder,)
    return tuple(dict.fromkeys(str(folder.resolve()) for folder in folders))


def import_file(file: Path) -> ModuleType:
    """Import a file once, under the name by which the files beside it would import it, if that name is free."""
    if not file.is_file():
        raise FileNotFoundError(f"there is no file {file}")
    root = package_root(file)
    parts = file.relative_to(root).with_suffix("").parts
    taken = parts[0] in sys.modules and parts[0] not in _FINDER.root_of
    hidden = (file.with_suffix("") / "__init__.py").exists()
    if not taken and not hidden and "." not in "".join(parts) and _find_root(parts[0], _FINDER.roots) == str(root):
        return importlib.import_module(".".join(parts))

    name = f"_opspec_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    if name not in sys.modules:
        loader = _Loader(name, str(file))
        spec = importlib.util.spec_from_file_location(name, file, loader=loader)
        assert spec is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
