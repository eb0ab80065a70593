"""The settings that give an input a structure or a contract, and the mistakes in how they are combined."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from opspec import dtypes
from opspec.spec.errors import Place, each, mistake, unknown
from opspec.spec.expression import Expr, expression
from opspec.spec.schema import rules
from opspec.spec.schema.axes import read_size
from opspec.spec.schema.rules import FLAG, RUNTIME, Rule, choice, pair
from opspec.spec.structures import (
    FORMATS,
    BlockTable,
    Codes,
    Indices,
    Lengths,
    Number,
    Scales,
    Size,
    Structure,
    TensorList,
)
from opspec.spec.yaml_nodes import Node, Scalar, typed

Settings = Mapping[str, Any]

_DRAWING = ("domain", "nonzero", "finite", "normalize")
# Each kind of structure with the settings that only it has, those that it needs, and those that it has no use for.
_KINDS: Mapping[str, tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]] = {
    **dict.fromkeys(("lengths", "offsets", "ends"), (("chunk",), (), (*_DRAWING, "sorted"))),
    "indices": (("distinct", "pad"), (), _DRAWING),
    "pages": (("page_size", "shared", "pad"), ("page_size",), (*_DRAWING, "sorted")),
    "quantize": (("format", "block", "partial", "pack"), ("format",), ("domain", "nonzero", "normalize", "sorted")),
    **dict.fromkeys(("scale_of", "zero_of"), ((), (), ("domain", "nonzero", "normalize", "sorted"))),
    "list": ((), (), ("shape", "normalize", "sorted", "garbage", "paged")),
    "number": ((), (), ("shape", "normalize", "sorted", "garbage", "paged", "scratch")),
}
_OPTIONS = {option for options, _, _ in _KINDS.values() for option in options}
KEYS = frozenset({*_KINDS, *_OPTIONS})
SIZES = KEYS - {"quantize", "scale_of", "zero_of"}  # the others name an input
_FORMAT_ALIASES = {"float4": "float4_e2m1", "fp4": "float4_e2m1", "float4_e2m1fn": "float4_e2m1"}


def _whole(node: Node) -> int:
    if type(value := rules.number_of(node)) is not int:
        raise rules.expected("a whole number", node)
    return value


def _positive(node: Node) -> Size:
    if (size := read_size(node)) == 0:
        raise rules.expected("a size of 1 or more", node)
    return size


def flag_or(word: str) -> Rule:
    def read(node: Node) -> bool | str:
        value = typed(node.text) if isinstance(node, Scalar) else None
        if not isinstance(value, bool) and value != word:
            raise rules.expected(f"true, false or {word}", node)
        return value if isinstance(value, bool) else word

    return Rule({"enum": [True, False, word]}, read)


def _format(node: Node) -> str:
    word = rules.text_of(node, "a format").lower()
    if (name := _FORMAT_ALIASES.get(word) or dtypes.canonical(word) or word) not in FORMATS:
        raise node.mistake(unknown("format", word, FORMATS))
    return name


def _block(node: Node) -> str | tuple[Size, ...]:
    if isinstance(node, Scalar) and node.text in ("tensor", "row"):
        return node.text
    items = rules.tuple_items(node) if isinstance(node, Scalar) and "," in node.text else None
    return tuple(each(_positive, items or rules.items_of(node)))


def _pack(node: Node) -> Any:
    value = typed(node.text) if isinstance(node, Scalar) else None
    return (-1 if value else False) if isinstance(value, bool) else _whole(node)


LISTED = Rule({"type": ["string", "array"]}, lambda node: rules.source_of(node, "a list, or a symbol that holds one"))
_LIST = LISTED.then(lambda text, node: expression(text, node.place, static=True))
_NAME = Rule({"type": "string"}, lambda node: expression(rules.identifier(node), node.place, static=True))
_WHOLE = Rule({"type": "integer"}, _whole)
_POSITIVE = Rule({"type": ["integer", "string"], "minimum": 1}, _positive)
SETTINGS = {
    "lengths": _LIST.about("Holds this list of lengths"),
    "offsets": _LIST.about("Holds 0 and the running sums of this list, as cu_seqlens does"),
    "ends": _LIST.about("Holds the running sums of this list"),
    "chunk": _POSITIVE.about("A size at which the kernel cuts a sequence"),
    "indices": Rule({"type": ["integer", "string"], "minimum": 0}, read_size).about("Holds indices below this"),
    "distinct": flag_or("row").about("No index occurs twice: at all, or in a row"),
    "pad": _WHOLE.about("What stands for no index, or follows a sequence's last page"),
    "pages": _LIST.about("A block table for sequences of these lengths"),
    "page_size": _POSITIVE.about("The slots in a page"),
    "shared": FLAG.about("true: sequences may start with the same pages"),
    "paged": _NAME.about("A cache with this block table: what no sequence uses holds garbage"),
    "page_axes": pair(_WHOLE, "[pages, slots]").about("The cache's axes of pages and of slots"),
    "quantize": _NAME.about("Holds the codes of this input"),
    "format": Rule(rules.suggested(*FORMATS), _format),
    "block": Rule({"anyOf": [rules.suggested("tensor", "row"), {"type": ["integer", "array"]}]}, _block).about(
        "What shares a scale: tensor, row, or sizes along the last axes"
    ),
    "partial": FLAG.about("true: a block need not divide its axis"),
    "pack": Rule({"type": ["integer", "boolean"]}, _pack).about("The axis along which codes share a word, or false"),
    "scale_of": _NAME.about("Holds the scales of this quantised input"),
    "zero_of": _NAME.about("Holds the zero points of this quantised input"),
    "list": _LIST.about("A list of tensors with these sizes or shapes"),
    "number": choice("type of number", "float", "int", "bool").about("A Python number"),
    "finite": FLAG.about("true: no infinity and no NaN, in any variant"),
    "normalize": choice("norm", "sum", "l2").about("Each row sums to one, or has unit length"),
    "sorted": FLAG.about("true: each row ascends"),
    "garbage": RUNTIME.about("A mask of the elements that must not reach the result"),
}


def has_own_shape(settings: Settings) -> bool:
    return any(kind in settings for kind in _KINDS if kind != "indices")


def inherited(below: Settings, above: Settings) -> Settings:
    """What is left of `below` once `above` has removed its structure, or given another."""
    kind = next((key for key in below if key in _KINDS), None)
    replaced = any(above.get(other) is not None for other in _KINDS if other != kind)
    gone = {kind, *_KINDS[kind][0]} if kind and (replaced or above.get(kind, ...) is None) else set()
    if above.get("paged", ...) is None:
        gone.add("page_axes")
    return {key: value for key, value in below.items() if key not in gone}


def _kind(settings: Settings, place: Place) -> str | None:
    kinds = [key for key in settings if key in _KINDS]
    if len(kinds) > 1:
        raise mistake(place, f"give either `{kinds[0]}` or `{kinds[1]}`: an input has one structure")
    options, needed, barred = _KINDS[kinds[0]] if kinds else ((), (), ())
    for key in settings:
        if key in _OPTIONS and key not in options:
            owners = " or ".join(f"`{kind}`" for kind, (own, _, _) in _KINDS.items() if key in own)
            raise mistake(place, f"`{key}` goes with {owners}")
        drawn = key == "values" and settings[key].form != "python" and kinds and kinds[0] not in ("list", "number")
        if key in barred or drawn:
            raise mistake(place, f"`{key}` cannot go with `{kinds[0]}`")
    if "page_axes" in settings and "paged" not in settings:
        raise mistake(place, "`page_axes` goes with `paged`")
    if "normalize" in settings and (settings.get("nonzero") or "domain" in settings):
        raise mistake(place, "`normalize` cannot go with `domain` or `nonzero`, since it changes the values")
    for key in (key for key in needed if key not in settings):
        raise mistake(place, f"`{kinds[0]}` needs `{key}`")
    return kinds[0] if kinds else None


def _named(name: Expr, inputs: Mapping[str, Settings], key: str | None) -> Settings:
    """The settings of the input that `name` refers to, which must have this key."""
    if name.source not in inputs:
        raise mistake(name.place, unknown("input", name.source, inputs))
    if key and key not in inputs[name.source]:
        raise mistake(name.place, f"{name.source!r} has no `{key}`")
    return inputs[name.source]


def _codes(settings: Settings, place: Place) -> Codes:
    pack = settings.get("pack", -1)
    block, partial = settings.get("block", "tensor"), settings.get("partial", False)
    return Codes(place, settings["quantize"], settings["format"], block, partial, None if pack is False else pack)


def _check_quantized(name: str, kind: str, inputs: Mapping[str, Settings]) -> None:
    names, target = list(inputs), inputs[name][kind]
    earlier = names[: names.index(name)]
    codes = inputs[name] if kind == "quantize" else _named(target, inputs, "quantize")
    source = codes["quantize"].source
    if not KEYS.isdisjoint(_named(codes["quantize"], inputs, None)):
        raise mistake(target.place, f"{source!r} has a structure of its own, and cannot be quantised")
    if source not in earlier:
        raise mistake(target.place, f"put {source!r} before {name!r}, which is made from it")
    for other in earlier:
        if kind in inputs[other] and inputs[other][kind].source == target.source:
            raise mistake(target.place, f"{other!r} has `{kind}: {target.source}` too")
    if kind == "zero_of" and not codes.get("format", "uint").startswith("uint"):
        raise mistake(target.place, f"{codes['format']} has no zero points: only uint4 and uint8 do")


def structure_of(name: str, place: Place, inputs: Mapping[str, Settings]) -> Structure | None:
    """Raises SpecError."""
    settings = inputs[name]
    kind = _kind(settings, place)
    if "paged" in settings:
        _named(settings["paged"], inputs, "pages")
    if kind in ("quantize", "scale_of", "zero_of"):
        _check_quantized(name, kind, inputs)
    match kind:
        case "lengths" | "offsets" | "ends":
            return Lengths(place, kind, settings[kind], settings.get("chunk"))
        case "indices":
            return Indices(place, settings[kind], settings.get("distinct", False), settings.get("pad"))
        case "pages":
            shared, pad = settings.get("shared", False), settings.get("pad")
            return BlockTable(place, settings[kind], settings["page_size"], shared, pad)
        case "quantize":
            return _codes(settings, place)
        case "scale_of" | "zero_of" if "format" in (codes := inputs[settings[kind].source]):
            return Scales(place, kind, settings[kind].source, _codes(codes, place))
        case "list":
            return TensorList(place, settings[kind])
        case "number":
            return Number(place, settings[kind])
    return None
