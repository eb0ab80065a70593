"""Which cases a run asks for."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Selection:
    """A case must match each field that is given, in any one of its values."""

    text: tuple[str, ...] = ()  # part of an id
    ids: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()  # names, groups and combinations
    tags: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None  # (i, n), from 1
    deep: bool = False  # adds the variants of `DEEP` to every spec
    properties: tuple[str, ...] = ()  # adds their cases to every spec, whatever `variants` says
