"""Reductions and scans as a GPU does them: in a tree, by the kernel's own combining function.

The interpreter's own fast paths add bfloat16 as integers, and treat NaN differently from a GPU.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter

from opspec.backends.triton.interpreter.builder import handle_of, values_of
from opspec.backends.triton.interpreter.floats import Array
from opspec.backends.triton.interpreter.syntax import BlockCondition


def _tensor(data: Array, like: Any) -> Any:
    kind = tl.block_type(like.dtype, list(data.shape)) if data.ndim else like.dtype
    return tl.tensor(interpreter.TensorHandle(np.ascontiguousarray(data), like.handle.dtype.scalar), kind)


def _combine(function: Any, left: Sequence[Array], right: Sequence[Array], like: Sequence[Any]) -> list[Array]:
    result = function(*map(_tensor, left, like), *map(_tensor, right, like))
    results = result if isinstance(result, tuple | tl.tuple) else (result,)
    tensors = map(interpreter.interpreter_semantic.to_tensor, results)
    return [np.broadcast_to(tensor.handle.data, left[0].shape) for tensor in tensors]


def _numpy_ufunc(function: Any, tensor: Any) -> np.ufunc | None:
    """The ufunc for a sum, maximum or minimum, where NumPy is about as accurate as a tree; else None."""
    if function is tl.standard._sum_combine and tensor.dtype.primitive_bitwidth >= 32:
        return np.add
    if function is tl.standard._elementwise_max:
        return np.fmax
    return np.fmin if function is tl.standard._elementwise_min else None


class Reduce(interpreter.ReduceOps):  # type: ignore[misc]
    axis: Any

    def apply_impl(self, tensors: Sequence[Any]) -> Any:
        axis, shape = tl.core._unwrap_if_constexpr(self.axis), tensors[0].handle.data.shape
        if ufunc := _numpy_ufunc(self.combine_fn, tensors[0]):
            reduced = np.asarray(ufunc.reduce(values_of(tensors[0].handle), axis=axis))
            parts = [handle_of(reduced.reshape(-1), tensors[0].dtype).data.reshape(reduced.shape)]
        else:
            blocks = [tensor.handle.data for tensor in tensors]
            parts = [block.reshape(-1) if axis is None else np.moveaxis(block, axis, 0) for block in blocks]
            try:
                while len(parts[0]) > 1:
                    parts = _combine(self.combine_fn, [p[0::2] for p in parts], [p[1::2] for p in parts], tensors)
            except BlockCondition:  # a function that branches can take only one element at a time
                self.axis = axis if axis is None else axis % len(shape)
                return self.generic_reduce(tensors)
            parts = [part[0, ...] for part in parts]
        if self.keep_dims:
            parts = [np.expand_dims(part, tuple(range(len(shape))) if axis is None else axis) for part in parts]
        return list(map(_tensor, parts, tensors))


class Scan(interpreter.ScanOps):  # type: ignore[misc]
    axis: Any

    def apply_impl(self, tensors: Sequence[Any]) -> Any:
        self.axis = axis = tl.core._unwrap_if_constexpr(self.axis) % tensors[0].handle.data.ndim
        direction = -1 if self.reverse else 1
        parts = [np.moveaxis(tensor.handle.data, axis, 0)[::direction] for tensor in tensors]
        step = 1
        try:
            while step < len(parts[0]):
                # Rolled and not sliced, because a block's sizes must be powers of two.
                joined = _combine(self.combine_fn, [np.roll(part, step, 0) for part in parts], parts, tensors)
                parts = [np.concatenate([old[:step], new[step:]]) for old, new in zip(parts, joined, strict=True)]
                step *= 2
        except BlockCondition:
            return super().apply_impl(tensors)
        return [_tensor(np.moveaxis(p[::direction], 0, axis), like) for p, like in zip(parts, tensors, strict=True)]
