"""References to Python objects: `torch.relu`, `package.module:name` and `path/file.py:name`."""

from __future__ import annotations

import difflib
import importlib
import re
from collections.abc import Container
from pathlib import Path
from types import ModuleType
from typing import Any

from opspec.expr import importer

_DOTTED = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_WITH_COLON = re.compile(rf"(?:.+\.py|{_DOTTED}):{_DOTTED}")
_BARE = re.compile(rf"([^\W\d]\w*)\.{_DOTTED}")
SHORT_NAMES = {"F": "torch.nn.functional", "np": "numpy", "jnp": "jax.numpy", "cp": "cupy"}


def is_reference(text: str, names: Container[str] = ()) -> bool:
    """False for an expression. `names` are the spec's own: they make `x.T` an expression."""
    if bare := _BARE.fullmatch(text.strip()):
        return bare[1] not in names
    return _WITH_COLON.fullmatch(text.strip()) is not None


def file_of(reference: str, folder: Path) -> Path | None:
    """The source file that a reference names, if it names one."""
    place = reference.strip().rpartition(":")[0]
    return (folder / Path(place).expanduser()).resolve() if place.endswith(".py") else None


def roots(reference: str, folder: Path) -> importer.Roots:
    """The folders that the referenced code imports from. Pass them to `importer.enter` before each call of it."""
    file = file_of(reference, folder) if is_reference(reference) else None
    return importer.roots(file, folder)


def resolve(reference: str, folder: Path) -> Any:
    importer.enter(roots(reference, folder))
    place, _, path = reference.strip().rpartition(":")
    if not place:
        place, _, path = path.partition(".")
        place = SHORT_NAMES.get(place, place)
    file = file_of(reference, folder)
    found = importer.import_file(file) if file else importlib.import_module(place)
    if path.startswith("torch.ops."):  # a custom op, which importing the module has defined
        found, place, path = importlib.import_module("torch"), "torch", path.removeprefix("torch.")
    for name in path.split("."):
        found = _member(found, name, place)
        place = f"{place}.{name}"
    return found


def _member(owner: Any, name: str, place: str) -> Any:
    if hasattr(owner, name):
        return getattr(owner, name)
    if isinstance(owner, ModuleType) and hasattr(owner, "__path__"):
        submodule = f"{owner.__name__}.{name}"
        try:
            return importlib.import_module(submodule)
        except ModuleNotFoundError as error:
            if error.name != submodule:
                raise
    close = difflib.get_close_matches(name, dir(owner), n=1)
    raise AttributeError(f"{place} has no '{name}'" + (f"; did you mean '{close[0]}'?" if close else ""))
