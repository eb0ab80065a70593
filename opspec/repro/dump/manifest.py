"""Values as raw files and as the JSON that describes them, and back. Nothing is pickled."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from opspec.backends.codegen import Unsupported
from opspec.containers import by_storage, leaves, mapped
from opspec.dtypes import DType, canonical
from opspec.repro.dump import MANIFEST, MAX_BYTES, VERSION
from opspec.tensors import fill_view, name_of, span

POISON = 0x7FFB  # as 16-bit words, it is NaN in every float dtype of two bytes or more
SECTIONS = ("symbols", "attrs", "config", "inputs", "earlier_inputs", "output", "golden", "also_right", "allowed")
OPTIONAL = ("defined", "step", "draws")  # sections that only some outputs need, and that older dumps lack


class Stored(NamedTuple):
    """A view of a file's elements."""

    file: str
    dtype: str
    shape: list[int]
    stride: list[int]
    offset: int


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self.bytes = folder, 0
        self.files: set[str] = set()

    def put(self, values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
        """The values with a `Stored` for each tensor. Views of one storage share one file."""
        for name, t in leaves(dict(values)):
            if t.layout != torch.strided or t.is_quantized:
                raise Unsupported(f"{name} is a sparse or quantized tensor")
        stored = {}
        for group in by_storage(dict(values)):
            file = self._write(prefix + group[0][0], [t for _, t in group])
            for _, t in group:
                stored[id(t)] = Stored(file, name_of(t.dtype), [*t.shape], [*t.stride()], int(t.storage_offset()))
        kept: dict[str, Any] = mapped(lambda t: stored[id(t)], dict(values))
        return kept

    def reserve(self, size: int) -> None:
        if self.bytes + size > MAX_BYTES:
            raise Unsupported(f"it would take more than {MAX_BYTES >> 20} MiB")

    def _write(self, name: str, views: list[Tensor]) -> str:
        dtype = views[0].dtype
        size = span(views) * dtype.itemsize
        self.reserve(size)
        self.bytes += size
        # The gaps between elements get POISON, so that no stale memory of this process is saved.
        raw = torch.full([size // 2 + 1], POISON, dtype=torch.int16).view(torch.uint8)[:size]
        for t in views:
            if t.numel():
                fill_view(raw.view(dtype).as_strided(t.shape, t.stride(), t.storage_offset()), t.detach())
        stem = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:80]
        while stem.lower() in self.files:
            stem += "_"
        self.files.add(stem.lower())
        (self.folder / f"{stem}.bin").write_bytes(raw.numpy().data)
        return f"{stem}.bin"


def encoded(value: Any) -> Any:
    """Strict JSON. A value that JSON lacks becomes an object with one key, which names the type."""
    if isinstance(value, Stored):
        return {"tensor": value._asdict()}
    if isinstance(value, torch.dtype | DType):
        return {"dtype": canonical(value)}
    if isinstance(value, np.generic):
        return encoded(value.item())
    if isinstance(value, complex) or (isinstance(value, float) and not math.isfinite(value)):
        return {type(value).__name__: repr(value)}
    if isinstance(value, list):
        return list(map(encoded, value))
    if isinstance(value, tuple) and not hasattr(value, "_fields"):
        return {"tuple": list(map(encoded, value))}
    if type(value) is dict:
        return {"dict": [list(map(encoded, pair)) for pair in value.items()]}
    if value is None or isinstance(value, int | float | str):
        return value
    raise Unsupported(f"a {type(value).__name__} cannot be stored")


def read(folder: Path) -> dict[str, Any]:
    """The manifest, with values in the place of their descriptions. Raises ValueError or OSError."""
    path = folder / MANIFEST
    manifest = json.loads(path.read_bytes())
    if (version := manifest.get("version") if isinstance(manifest, dict) else None) != VERSION:
        raise ValueError(f"{path} is of version {version}, and this opspec reads dumps of version {VERSION}")
    storages: dict[str, Tensor] = {}

    def tensor(stored: Stored) -> Tensor:
        if Path(stored.file).name != stored.file:
            raise ValueError(f"{path} names a file outside its folder: {stored.file}")
        if stored.file not in storages:
            raw = torch.from_numpy(np.fromfile(folder / stored.file, np.uint8))
            dtype = decoded({"dtype": stored.dtype})
            storages[stored.file] = raw.view(dtype) if len(raw) else torch.zeros(0, dtype=dtype)
        return storages[stored.file].as_strided(stored.shape, stored.stride, stored.offset)

    makers: dict[str, Any] = {
        "tensor": lambda fields: tensor(Stored(**fields)),
        "dtype": lambda name: getattr(torch, canonical(name) or ""),
        "tuple": lambda items: tuple(decoded(items)),
        "dict": lambda pairs: dict(decoded(pairs)),
        "float": float,
        "complex": complex,
    }

    def decoded(value: Any) -> Any:
        if isinstance(value, dict):
            ((kind, content),) = value.items()
            return makers[kind](content)
        return list(map(decoded, value)) if isinstance(value, list) else value

    try:
        sections = (*SECTIONS, *manifest.keys() & OPTIONAL)
        return {**manifest, **{key: {name: decoded(v) for name, v in manifest[key].items()} for key in sections}}
    except (KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise ValueError(f"the dump in {folder} is damaged: {type(error).__name__}: {error}") from None
