"""What an input can be besides a tensor of independent values: its shape, and whether it can exist at given sizes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from opspec.dtypes import ITEMSIZE, is_inexact
from opspec.expr.names import cdiv
from opspec.spec.errors import Place
from opspec.spec.expression import Expr

Size = int | Expr
Dims = tuple[int, ...]
Evaluate = Callable[[Expr], Any]  # at one case's sizes


class Format(NamedTuple):
    bits: int
    least: float
    most: float
    precision: int  # significant bits
    dtype: str  # that holds it by default


FORMATS = {
    "int4": Format(4, -8, 7, 3, "uint8"),
    "uint4": Format(4, 0, 15, 4, "uint8"),
    "int8": Format(8, -128, 127, 7, "int8"),
    "uint8": Format(8, 0, 255, 8, "uint8"),
    "float4_e2m1": Format(4, -6, 6, 2, "uint8"),
    "float8_e4m3fn": Format(8, -448, 448, 4, "float8_e4m3fn"),
    "float8_e4m3fnuz": Format(8, -240, 240, 4, "float8_e4m3fnuz"),
    "float8_e5m2": Format(8, -57344, 57344, 3, "float8_e5m2"),
    "float8_e5m2fnuz": Format(8, -57344, 57344, 3, "float8_e5m2fnuz"),
}
E8M0 = ("float8_e8m0fnu", "uint8")  # the dtypes of scales that are powers of two


def size_of(size: Size, evaluate: Evaluate, least: int = 0) -> int:
    if isinstance(size, int):
        return size
    value = evaluate(size)
    if type(value) is not int or value < least:
        raise size.mistake(f"expected a whole number, {least} or more, and this is {value!r:.40}")
    return value


def is_lengths(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(type(item) is int and item >= 0 for item in value)


def lengths_of(lengths: Expr, evaluate: Evaluate) -> Dims:
    if not is_lengths(value := evaluate(lengths)):
        hint = "; where `shapes` is a mapping, write a list of lists" if type(value) is int else ""
        raise lengths.mistake(f"expected a list of whole numbers, 0 or more, and this is {value!r:.40}{hint}")
    return tuple(value)


def _unfit(dtype: str, *values: int | None) -> Iterator[str]:
    if not dtype.startswith(("int", "uint")):
        yield f"it needs an integer dtype, not {dtype}"
        return
    bits = 8 * ITEMSIZE[dtype]
    held = range(2**bits) if dtype.startswith("u") else range(-(2 ** (bits - 1)), 2 ** (bits - 1))
    yield from (f"{dtype} cannot hold {value}" for value in values if value is not None and value not in held)


@dataclass(frozen=True)
class Structure:
    place: Place

    drawn: ClassVar[bool] = False  # whether its elements are drawn as a plain input's are

    @property
    def dtype(self) -> str | None:
        """The input's dtype, unless it has one of its own. None: the case's."""
        return "int32"

    @property
    def sizes(self) -> tuple[Size, ...]:
        """What its shape is computed from. The variants may change the symbols in these."""
        return ()

    @property
    def ragged(self) -> Expr | None:
        """The list that has an item for each sequence."""
        return None

    def shape(self, evaluate: Evaluate, dtype: str) -> Dims:
        """The input's shape, unless it has one of its own."""
        return ()

    def unmet(self, evaluate: Evaluate, dtype: str, shape: Dims) -> Iterator[str]:
        """Why there is no such input of this dtype and shape."""
        if math.prod(shape) != math.prod(natural := self.shape(evaluate, dtype)):
            yield f"its shape is {list(natural)}, which cannot be reshaped to {list(shape)}"


@dataclass(frozen=True)
class Lengths(Structure):
    form: Literal["lengths", "offsets", "ends"]
    lengths: Expr
    chunk: Size | None = None

    @property
    def sizes(self) -> tuple[Size, ...]:
        return (self.lengths,)

    @property
    def ragged(self) -> Expr:
        return self.lengths

    def shape(self, evaluate: Evaluate, dtype: str) -> Dims:
        return (len(lengths_of(self.lengths, evaluate)) + (self.form == "offsets"),)

    def unmet(self, evaluate: Evaluate, dtype: str, shape: Dims) -> Iterator[str]:
        lengths = lengths_of(self.lengths, evaluate)
        size_of(self.chunk or 1, evaluate, 1)
        yield from super().unmet(evaluate, dtype, shape)
        yield from _unfit(dtype, max(lengths, default=0) if self.form == "lengths" else sum(lengths))


@dataclass(frozen=True)
class Indices(Structure):
    below: Size
    distinct: bool | Literal["row"] = False
    pad: int | None = None

    def unmet(self, evaluate: Evaluate, dtype: str, shape: Dims) -> Iterator[str]:
        below, count = size_of(self.below, evaluate), math.prod(shape)
        needed = math.prod(shape[-1:]) if self.distinct == "row" else count if self.distinct else 1
        if count and needed > below:
            yield f"there are not {needed} distinct indices below {below}" if below else "there is no index below 0"
        yield from _unfit(dtype, max(below - 1, 0), self.pad)


@dataclass(frozen=True)
class BlockTable(Structure):
    lengths: Expr
    page_size: Size
    shared: bool = False
    pad: int | None = None

    @property
    def sizes(self) -> tuple[Size, ...]:
        return self.lengths, self.page_size

    @property
    def ragged(self) -> Expr:
        return self.lengths

    def pages(self, evaluate: Evaluate) -> list[int]:
        """How many each sequence takes."""
        page_size = size_of(self.page_size, evaluate, 1)
        return [cdiv(length, page_size) for length in lengths_of(self.lengths, evaluate)]

    def shape(self, evaluate: Evaluate, dtype: str) -> Dims:
        pages = self.pages(evaluate)
        return len(pages), max(pages, default=0)

    def unmet(self, evaluate: Evaluate, dtype: str, shape: Dims) -> Iterator[str]:
        rows, width = self.shape(evaluate, dtype)
        if len(shape) != 2 or shape[0] != rows or shape[1] < width:
            yield f"it needs {rows} rows of {width} or more pages, and its shape is {list(shape)}"
        yield from _unfit(dtype, sum(self.pages(evaluate)) - 1 if width else 0, self.pad)

    def unmet_by_cache(self, evaluate: Evaluate, dtype: str, shape: Dims, axes: tuple[int, int]) -> Iterator[str]:
        """`dtype` is the table's, and `shape` the cache's."""
        if not all(-len(shape) <= axis < len(shape) for axis in axes) or (axes[0] - axes[1]) % len(shape) == 0:
            yield f"`page_axes` is {list(axes)}, and these are not two axes of the shape {list(shape)}"
            return
        if shape[axes[1]] != (page_size := size_of(self.page_size, evaluate, 1)):
            yield f"a page has {page_size} slots, and axis {axes[1]} has {shape[axes[1]]}; see `page_axes`"
        if shape[axes[0]] < (needed := sum(self.pages(evaluate))):
            yield f"the sequences take {needed} pages, and axis {axes[0]} has {shape[axes[0]]}"
        yield from _unfit(dtype, max(shape[axes[0]] - 1, 0))


@dataclass(frozen=True)
class Codes(Structure):
    """A quantised tensor, without its scales."""

    source: Expr  # an input's name
    format: str
    block: Literal["tensor", "row"] | tuple[Size, ...] = "tensor"
    partial: bool = False
    pack: int | None = -1  # the axis along which codes share a word

    @property
    def dtype(self) -> str:
        return FORMATS[self.format].dtype

    @property
    def sizes(self) -> tuple[Size, ...]:
        return (self.source,)

    def per_word(self, dtype: str) -> int:
        return 1 if self.pack is None or is_inexact(dtype) else 8 * ITEMSIZE[dtype] // FORMATS[self.format].bits

    def blocks(self, evaluate: Evaluate, shape: Dims) -> Dims:
        """A block's size along each axis of a source of this shape."""
        if isinstance(self.block, str):
            last = tuple(max(size, 1) for size in (shape if self.block == "tensor" else shape[-1:]))
        elif len(last := tuple(size_of(size, evaluate, 1) for size in self.block)) > len(shape):
            raise self.source.mistake(f"`block` has {len(last)} sizes, and this input has {len(shape)} axes")
        return (1,) * (len(shape) - len(last)) + last

    def scale_shape(self, evaluate: Evaluate, shape: Dims) -> Dims:
        if isinstance(self.block, str):  # even an empty row has a scale
            return (*shape[:-1], 1) if self.block == "row" and shape else ()
        return tuple(map(cdiv, shape, self.blocks(evaluate, shape)))

    def shape(self, evaluate: Evaluate, dtype: str) -> Dims:
        shape = list(evaluate(self.source).shape)
        if self.pack is not None and self.per_word(dtype) > 1:
            if not -len(shape) <= self.pack < len(shape):
                raise self.source.mistake(f"it has no axis {self.pack} to pack along")
            shape[self.pack] = cdiv(shape[self.pack], self.per_word(dtype))
        return tuple(shape)

    def unmet(self, evaluate: Evaluate, dtype: str, shape: Dims) -> Iterator[str]:
        source, name = evaluate(self.source), self.source.source
        if not str.startswith(source.dtype, ("float", "bfloat")) or ITEMSIZE[source.dtype] == 1:
            yield f"{name} must be a float of 16 bits or more, not {source.dtype}; give it a `dtype`"
        if dtype.startswith(("bool", "complex")) or (dtype.startswith("float8") and dtype != self.format):
            yield f"{dtype} cannot hold {self.format}"
        for axis, (size, block) in enumerate(zip(source.shape, self.blocks(evaluate, source.shape), strict=True)):
            if size % block and not self.partial:
                yield f"a block of {block} does not divide the {size} of {name}'s axis {axis}; see `partial`"
        yield from super().unmet(evaluate, dtype, shape)
        if self.pack is not None and (count := self.per_word(dtype)) > 1 and source.shape[self.pack] % count:
            yield f"a word holds {count} codes, and axis {self.pack} of {name} has {source.shape[self.pack]}"


@dataclass(frozen=True)
class Scales(Structure):
    """The scales or the zero points of a quantised tensor."""

    form: Literal["scale_of", "zero_of"]
    of: str  # the input that holds the codes
    codes: Codes

    @property
    def dtype(self) -> str | None:
        return "uint8" if self.form == "zero_of" else None

    @property
    def sizes(self) -> tuple[Size, ...]:
        return self.codes.sizes

    def shape(self, evaluate: Evaluate, dtype: str) -> Dims:
        return self.codes.scale_shape(evaluate, evaluate(self.codes.source).shape)

    def unmet(self, evaluate: Evaluate, dtype: str, shape: Dims) -> Iterator[str]:
        floating = dtype.startswith(("float", "bfloat"))
        if self.form == "scale_of" and not (floating or dtype in E8M0):
            yield f"scales are floats, or e8m0 in uint8, not {dtype}"
        if self.form == "zero_of" and not (floating and ITEMSIZE[dtype] > 1):
            yield from _unfit(dtype, int(FORMATS[self.codes.format].most))
        yield from super().unmet(evaluate, dtype, shape)


@dataclass(frozen=True)
class TensorList(Structure):
    """Its values are drawn as one flat tensor, which is then cut up."""

    items: Expr

    drawn = True

    @property
    def dtype(self) -> None:
        return None

    @property
    def sizes(self) -> tuple[Size, ...]:
        return (self.items,)

    @property
    def ragged(self) -> Expr:
        return self.items

    def shapes(self, evaluate: Evaluate) -> list[Dims]:
        items = evaluate(self.items)
        shapes = [(item,) if type(item) is int else item for item in items] if isinstance(items, tuple) else [None]
        if not all(map(is_lengths, shapes)):
            raise self.items.mistake(f"expected a list of sizes or of shapes, and this is {items!r:.40}")
        return shapes  # type: ignore[return-value]

    def shape(self, evaluate: Evaluate, dtype: str) -> Dims:
        return (sum(map(math.prod, self.shapes(evaluate))),)

    def unmet(self, evaluate: Evaluate, dtype: str, shape: Dims) -> Iterator[str]:
        if not self.shapes(evaluate):
            yield "the list is empty"
        yield from super().unmet(evaluate, dtype, shape)


@dataclass(frozen=True)
class Number(Structure):
    kind: Literal["float", "int", "bool"]

    drawn = True

    @property
    def dtype(self) -> str:
        return {"float": "float32", "int": "int32", "bool": "bool"}[self.kind]
