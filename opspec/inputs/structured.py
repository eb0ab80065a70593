"""The inputs of one sample that have a structure, or that hold garbage."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from opspec.dtypes import ITEMSIZE, DType
from opspec.expr import static
from opspec.expr.runtime import evaluate, torch_dtype
from opspec.inputs.contracts import fill_with_garbage
from opspec.inputs.indices import make_indices, make_lengths, make_table, unused_slots
from opspec.inputs.quantize import quantize
from opspec.inputs.value_styles import Skew
from opspec.plan.case import Workload
from opspec.plan.sizes import Device
from opspec.spec.expression import Expr
from opspec.spec.op import Input
from opspec.spec.structures import BlockTable, Codes, Dims, Indices, Lengths, Number, Scales, TensorList
from opspec.tensors import expands_to, name_of
from opspec.verdict import stop


class Structured:
    def __init__(self, workload: Workload, skew: Skew | None, seed: int, device: torch.device) -> None:
        self.workload, self.skew, self.seed = workload, skew, seed
        self.inputs = {spec.name: spec for spec in workload.op.inputs}
        self.codes = {
            spec.structure.source.source: (spec.name, spec.structure)
            for spec in workload.op.special_inputs
            if isinstance(spec.structure, Codes)
        }  # by their source
        self.sizes = {
            **static.BUILT_IN,
            "dtype": DType(workload.dtype),
            "itemsize": ITEMSIZE[workload.dtype],
            "device": Device(str(device)),
            "suite": workload.op.suite,
            **{name: static.frozen(value) for name, value in {**workload.attrs, **workload.symbols}.items()},
            **{name: static.Tensor(workload.shapes[name], workload.dtypes[name]) for name in self.inputs},
        }

    def evaluate(self, size: Expr) -> Any:
        return size.value(self.sizes)

    def _generator(self, name: str) -> torch.Generator:
        """Each input has its own, so that one can be made again without the others."""
        return torch.Generator().manual_seed(self.seed + 1 + list(self.inputs).index(name))

    def shape(self, spec: Input) -> Dims:
        """That in which a plain input, a list or a number is drawn."""
        shape, dtype = self.workload.shapes[spec.name], self.workload.dtypes[spec.name]
        return spec.structure.shape(self.evaluate, dtype) if spec.structure and spec.structure.drawn else shape

    def _integers(self, spec: Input) -> Tensor | None:
        structure, shapes, skew = spec.structure, self.workload.shapes, self.skew if spec.vary else None
        shape = shapes[spec.name]
        if isinstance(structure, Lengths):
            lengths = make_lengths(structure, self.evaluate)
            return lengths.view(shape) if lengths.numel() == math.prod(shape) else lengths  # a probe has other shapes
        if isinstance(structure, Indices):
            return make_indices(structure, self.evaluate, shape, spec.sorted, skew, self._generator(spec.name))
        if isinstance(structure, BlockTable):
            pools = [shapes[each.name][each.page_axes[0]] for each in self.inputs.values() if each.paged == spec.name]
            pool = min(pools, default=None)
            return make_table(structure, self.evaluate, shape[1], pool, skew, self._generator(spec.name))
        return None

    def integers(self, device: torch.device) -> dict[str, Tensor]:
        """The lengths, offsets, indices and block tables."""
        made = {spec.name: self._integers(spec) for spec in self.workload.op.special_inputs}
        dtypes = self.workload.dtypes
        return {name: t.to(device, torch_dtype(dtypes[name])) for name, t in made.items() if t is not None}

    def blocks(self, source: str, t: Tensor) -> Dims:
        return self.codes[source][1].blocks(self.evaluate, tuple(t.shape))

    def quantized(self, source: str, t: Tensor) -> dict[str, Tensor]:
        """The source's new values, and the inputs that are made from it."""
        name, codes = self.codes[source]
        names = {"quantize": name}
        for spec in self.workload.op.special_inputs:
            if isinstance(spec.structure, Scales) and spec.structure.of == name:
                names[spec.structure.form] = spec.name
        dtypes = {key: self.workload.dtypes[each] for key, each in names.items()}
        value, stored, scales, zeros = quantize(t, codes, self.blocks(source, t), dtypes)
        shape = codes.scale_shape(self.evaluate, tuple(t.shape))
        scales, zeros = (each.view(shape) if each.numel() else each.new_ones(shape) for each in (scales, zeros))
        parts = {"quantize": stored, "scale_of": scales, "zero_of": zeros}
        made = {each: parts[key] for key, each in names.items()}
        shaped = {each: self.workload.shapes[each] for each in made if self.inputs[each].shape is not None}
        return {source: value, **made, **{each: made[each].reshape(own) for each, own in shaped.items()}}

    def unpacked(self, spec: Input, t: Tensor) -> Any:
        """A list or a number, from the tensor that it was drawn as."""
        if isinstance(spec.structure, TensorList):
            shapes = spec.structure.shapes(self.evaluate)
            pieces = t.split([math.prod(shape) for shape in shapes])
            return [piece.view(shape).clone() for piece, shape in zip(pieces, shapes, strict=True)]
        return t.item() if isinstance(spec.structure, Number) else t

    def _unused(self, spec: Input, scope: dict[str, Any]) -> Tensor:
        assert spec.paged
        t, table = scope[spec.name], self.inputs[spec.paged]
        # Python code may have rearranged the table, so then it is made again.
        pages = self._integers(table) if table.values else scope[spec.paged].to("cpu", torch.int64)
        assert isinstance(table.structure, BlockTable) and pages is not None
        unused = unused_slots(table.structure, self.evaluate, pages, t.size(spec.page_axes[0]))
        return unused.view(*unused.shape, *[1] * (t.ndim - 2)).movedim((0, 1), spec.page_axes)

    def add_garbage(self, spec: Input, scope: dict[str, Any]) -> None:
        """In place. The scope has all the inputs."""
        t = scope[spec.name]
        masks = [self._unused(spec, scope)] if spec.paged else []
        if spec.garbage:
            with t.device:
                masks.append(torch.as_tensor(evaluate(spec.garbage, scope)))
        for mask in masks:
            if mask.dtype != torch.bool or not expands_to(mask, t.shape):
                found = f"{name_of(mask.dtype)} of shape {list(mask.shape)}"
                needed = f"a bool mask that broadcasts to {list(t.shape)}"
                raise stop("input", f"{spec.place}: the garbage of {spec.name} needs {needed}, not {found}")
            fill_with_garbage(t, mask, spec.finite, self._generator(spec.name))
