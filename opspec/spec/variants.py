"""The variants' names, and what groups and `+` stand for."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from opspec.spec.errors import unknown
from opspec.variants.layouts import LAYOUTS
from opspec.variants.properties import PROPERTIES
from opspec.variants.values import VALUES

_EDGES = ("tail", "empty", "scalar", "ragged")
INVENTED = ("sizes", "many", "fuzz")  # their sizes may be far from any that the spec has; `opspec fuzz` draws the last
SHAPES = (*_EDGES, "broadcast", "huge", *INVENTED)
_UNGROUPED = ("every", "one_row", "far")  # values and layouts that cost too much to be in a group
GROUPS = {
    "values": tuple(name for name in VALUES if name not in _UNGROUPED),
    "layouts": tuple(name for name in LAYOUTS if name not in _UNGROUPED),
    "edges": _EDGES,
}
GROUPS["all"] = (*GROUPS["values"], *GROUPS["layouts"], *_EDGES, "broadcast", "sizes")
BY_NAME_ONLY = frozenset({"grad", *VALUES, *LAYOUTS, *SHAPES, *PROPERTIES}).difference(GROUPS["all"])
DEEP = ("sizes", "many", *(name for name in _UNGROUPED if name in (*VALUES, *LAYOUTS)))  # what `--deep` adds

# A variant has at most one part of each kind.
_KINDS = {
    "grad": "grad",
    **dict.fromkeys(VALUES, "values"),
    **dict.fromkeys(LAYOUTS, "layout"),
    **dict.fromkeys(SHAPES, "shape"),
    **dict.fromkeys(PROPERTIES, "prop"),
}
WORDS = ("base", *GROUPS, *_KINDS)

# Many faults need two conditions, so `all` has these too. Of each line, the first that applies.
CROSSES = (
    ("offset+channels_last", "offset+transposed"),
    ("nan+strided", "nan+misaligned"),
    ("negative+tail",),
    ("inf+tail",),
)


class Variant(NamedTuple):
    grad: str | None = None
    values: str | None = None
    layout: str | None = None
    shape: str | None = None
    prop: str | None = None  # a property, checked once the values have passed

    @property
    def parts(self) -> frozenset[str]:
        return frozenset(filter(None, self)) or frozenset({"base"})

    @property
    def resizes(self) -> bool:
        return self.shape is not None or self.values == "every"

    @property
    def label(self) -> str:
        return "+".join(filter(None, self)) or "base"


BASE = Variant()


@lru_cache(maxsize=1024)
def named(word: str) -> tuple[Variant, ...]:
    """The variants that a name, a group or a `+` combination stands for. Raises ValueError."""
    parts = [part.strip() for part in word.lower().split("+")]
    for part in parts:
        if part not in WORDS:
            raise ValueError(unknown("variant", part, WORDS))
    found = []
    if len(parts) <= len(Variant._fields):
        for names in product(*(GROUPS.get(part, (part,)) for part in parts if part != "base")):
            kinds = {_KINDS[name]: name for name in names}
            if len(kinds) == len(names) and not ("every" in names and "shape" in kinds):  # it sets the shape itself
                found.append(Variant(**kinds))
    if not found:
        kinds_joined = "grad, values, layouts, shapes and properties"
        raise ValueError(f"{word!r} cannot be combined: `+` joins at most one each of {kinds_joined}")
    return tuple(found)


def expanded(words: Iterable[str]) -> list[Variant]:
    return list(dict.fromkeys(variant for word in words for variant in named(word)))


class Label(str):
    """`variant` in an expression: it equals its whole label, each of its parts, and their groups."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        try:
            own = named(str(self))[0]
            # A rule that keeps a kernel from `tail` is about sizes that nobody wrote, and these have more of them.
            parts = own.parts | {"tail"} if own.shape in INVENTED else own.parts
            return any(variant.parts <= parts for variant in named(str(other)))
        except ValueError:
            return False

    def __ne__(self, other: object) -> bool:
        return not self == other
