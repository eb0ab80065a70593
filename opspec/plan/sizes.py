"""One row of `shapes`, evaluated: every tensor's shape, the symbols, and the scope that rules see."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from opspec.dtypes import ITEMSIZE, DType
from opspec.expr.static import BUILT_IN, Tensor, frozen
from opspec.plan import ids
from opspec.spec.axes import MAX_DIMS, MAX_SIZE, Row, Shape
from opspec.spec.errors import SpecError, mistake
from opspec.spec.expression import Expr
from opspec.spec.op import Input
from opspec.spec.schema.rows import COMMON
from opspec.spec.spec import DtypeRow, Spec
from opspec.spec.structures import BlockTable, Indices, Lengths


class Typing(NamedTuple):
    """One row of `dtypes`."""

    text: str
    dtype: str
    dtypes: Mapping[str, str]


def typing_of(spec: Spec, row: DtypeRow) -> Typing:
    inputs = spec.op.inputs
    named: Mapping[str, str] = {} if isinstance(row, str) else row
    order = [each.name for each in inputs if each.name in named]
    dtype = row if isinstance(row, str) else row[order[0]]
    dtypes = {each.name: each.dtype for each in spec.op.outputs if each.dtype}
    dtypes |= {each.name: each.dtype or dtype for each in inputs}
    text = ",".join(f"{ids.of_name(name)}={named[name]}" for name in [*order, *sorted(named.keys() - set(order))])
    return Typing(text or dtype, dtype, {**dtypes, **named})


class Device(str):
    """`device` in an expression: "cuda:1" equals "cuda" too."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return other in (str(self), str(self).partition(":")[0], str(self) + ":0")

    def __ne__(self, other: object) -> bool:
        return not self == other


class Frame:
    """What all rows of a spec share at one row of `dtypes`."""

    def __init__(self, spec: Spec, typing: Typing, device: str) -> None:
        self.spec, self.typing = spec, typing
        self.inputs = tuple(each.name for each in spec.op.inputs)
        self.free = tuple(name for name in self.inputs if name not in spec.own_shapes)
        self.tensors = dict.fromkeys((*self.inputs, *spec.own_shapes))
        self.special = {each.name: each for each in spec.op.special_inputs}
        self.implied = {  # the structures that give their input's shape
            name: each.structure
            for name, each in self.special.items()
            if each.structure and each.shape is None and not isinstance(each.structure, Indices)
        }
        self.all_free = bool(self.inputs) and not spec.own_shapes and not self.special
        self.not_symbols = {COMMON, *self.inputs, *spec.row_attrs}
        self.context = {
            **BUILT_IN,
            "dtype": DType(typing.dtype),
            "itemsize": ITEMSIZE[typing.dtype],
            "device": Device(device),
            "suite": spec.op.suite,
        }


def _sizes_from(expression: Expr, value: Any) -> list[int]:
    sizes = list(value) if isinstance(value, tuple) else [value]
    for place, size in enumerate(sizes):
        if type(size) is float and size.is_integer():
            size = sizes[place] = int(size)
        if type(size) is not int or not 0 <= size <= MAX_SIZE:
            raise expression.mistake(f"a size must be a whole number from 0 to 2**63 - 1, and this is {size!r:.40}")
    return sizes


class Sizes(dict[str, Any]):
    """An evaluated row. As a mapping it is the scope of expressions, filled as they ask."""

    __slots__ = ("attrs", "constant", "frame", "pending", "row", "shapes", "symbols", "text")
    shapes: dict[str, tuple[int, ...]]
    symbols: dict[str, Any]
    text: str  # its part of an id

    def __init__(self, frame: Frame, row: Row, attrs: Row, same: Sizes | None = None) -> None:
        """`same` is this row at other dtypes or attrs, if it is `constant`."""
        self.frame, self.row, self.constant = frame, row, True
        if names := frame.spec.row_attrs:
            attrs = {**attrs, **{name: value for name, value in row.items() if name in names}}
        self.attrs = attrs
        if same is not None:
            self.shapes, self.symbols, self.text = same.shapes, same.symbols, same.text
        elif frame.all_free and COMMON in row and Expr not in map(type, row[COMMON]):
            shape: tuple[int, ...] = row[COMMON]  # the usual row needs no scope
            self.shapes, self.symbols, self.text = dict.fromkeys(frame.inputs, shape), {}, ids.of_shape(shape)
        else:
            self._work_out()

    def _work_out(self) -> None:
        self.pending: list[Expr] = []
        self.shapes = {}
        self.symbols = {name: value for name, value in self.row.items() if name not in self.frame.not_symbols}
        for name, value in self.symbols.items():
            if type(value) is int:
                self[name] = value
            elif type(value) is Expr:
                self.symbols[name] = self._symbol(name, value)
        self.shapes = {name: self._shape(name) for name in self.frame.tensors}
        self.text = self._text()
        if self.frame.special:
            self.constant = False  # what can be met depends on the dtypes
            self._check_structures()

    def _unmet(self, spec: Input) -> Iterator[str]:
        dtypes, shape = self.frame.typing.dtypes, self.shapes[spec.name]
        dtype = dtypes[spec.name]
        if spec.structure:
            yield from spec.structure.unmet(self._value, dtype, shape)
        if isinstance(spec.structure, Lengths) and spec.structure.form != "lengths":
            yield from self._loose_totals(spec.structure.lengths)
        if spec.paged and isinstance(table := self.frame.special[spec.paged].structure, BlockTable):
            yield from table.unmet_by_cache(self._value, dtypes[spec.paged], shape, spec.page_axes)
        if spec.normalize and not dtype.startswith(("float", "bfloat")):
            yield f"`normalize` needs a float dtype, not {dtype}"
        if spec.sorted and dtype.startswith("complex"):
            yield "complex numbers cannot be sorted"

    def _symbols_behind(self, sizes: Iterable[Any]) -> set[str]:
        """Those that these sizes are computed from, by way of other symbols and of tensors too."""
        names = {name for size in sizes if isinstance(size, Expr) for name in size.names}
        found = names & self.symbols.keys()
        for name in names:
            if name in self.frame.implied and name not in self.row:
                found |= self._symbols_behind(self.frame.implied[name].sizes)
            else:
                found |= self._symbols_behind(self.template(name) if name in self.shapes else [self.row.get(name)])
        return found

    def _loose_totals(self, lengths: Expr) -> Iterator[str]:
        """A variant would change such an axis or the offsets, but not both, and a right kernel would overread."""
        total, lists = sum(self._value(lengths)), self._symbols_behind([lengths])
        plain = {name: self.template(name) for name in self.frame.inputs if name not in self.frame.implied}
        if total < 2 or lists & self._symbols_behind([self.frame.spec.where, *chain(*plain.values())]):
            return
        for name, template in plain.items():
            for size in (size for size in template if lists or self._symbols_behind([size])):
                if total == (size if isinstance(size, int) else self._value(size)):
                    yield f"it ends at {total}, a size of {name}; write that size as sum({lengths.source})"

    def _check_structures(self) -> None:
        """A row that `where` leaves out anyway need not be one that can be met."""
        for spec in self.frame.special.values():
            if reason := next(self._unmet(spec), None):
                with suppress(SpecError):
                    if (where := self.frame.spec.where) and not where.value(self):
                        return
                assert spec.place
                raise mistake(spec.place, f"{spec.name!r} cannot be made at {self.text}: {reason}")

    def __missing__(self, name: str) -> Any:
        if name in self.symbols:
            value = self.symbols[name]
            return self._symbol(name, value) if type(value) is Expr else frozen(value)
        self.constant = False
        if name in self.attrs:
            return frozen(self.attrs[name])
        if name in self.frame.tensors:
            typing = self.frame.typing
            return Tensor(self._shape(name), typing.dtypes.get(name, typing.dtype))
        return self.frame.context[name]

    def _value(self, expression: Expr) -> Any:
        if any(expression is other for other in self.pending):
            raise expression.mistake("it depends on itself")
        self.pending.append(expression)
        value = expression.value(self)
        self.pending.pop()
        return value

    def _symbol(self, name: str, expression: Expr) -> Any:
        value = self[name] = self._value(expression)
        if not _is_data(value):
            raise expression.mistake("a symbol must be a number, text or a list of them")
        return str(value) if isinstance(value, Device) else value

    def largest_input(self) -> int:
        return max((math.prod(self.shapes[name]) for name in self.frame.inputs), default=0)

    def template(self, name: str) -> Shape:
        """A tensor's shape as it was written."""
        row = self.row
        shape: Shape = row[name] if name in row else self.frame.spec.own_shapes.get(name, row.get(COMMON, ()))
        return shape

    def _shape(self, name: str) -> tuple[int, ...]:
        if name not in self.shapes and name in self.frame.implied and name not in self.row:
            self.shapes[name] = self.frame.implied[name].shape(self._value, self.frame.typing.dtypes[name])
        elif name not in self.shapes:
            sizes: list[int] = []
            for size in self.template(name):
                if isinstance(size, int):
                    sizes.append(size)
                elif type(value := self.get(size.source) or self._value(size)) is int and 0 <= value <= MAX_SIZE:
                    sizes.append(value)
                else:
                    sizes += _sizes_from(size, value)
                    if len(sizes) > MAX_DIMS:
                        raise size.mistake(f"a shape has at most {MAX_DIMS} dimensions")
            self.shapes[name] = tuple(sizes)
        return self.shapes[name]

    def _text(self) -> str:
        frame, row, shapes = self.frame, self.row, self.shapes
        given = frame.free if COMMON in row else [name for name in frame.inputs if name in row]
        if not given and self.symbols:
            return ids.of_settings(self.symbols)
        if not given:
            given = frame.inputs
        if tuple(given) == (frame.free or frame.inputs) and len({shapes[name] for name in given}) == 1:
            parts = [ids.of_shape(shapes[given[0]])]
        else:
            parts = [f"{ids.of_name(name)}={ids.of_shape(shapes[name])}" for name in given]
        if self.symbols:
            parts.append(ids.of_settings(self.symbols))
        return ",".join(parts) or "none"


def _is_data(value: Any) -> bool:
    return all(map(_is_data, value)) if isinstance(value, tuple) else isinstance(value, int | float | str | None)
