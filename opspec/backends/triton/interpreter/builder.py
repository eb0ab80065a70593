"""The interpreter's operations, corrected where they differ from a GPU's, and with its memory accesses checked."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton._C.libtriton import ir
from triton.runtime import interpreter
from triton.runtime.interpreter import TensorHandle

from opspec.backends.triton import schedule
from opspec.backends.triton.interpreter import bounds_check, floats, libdevice
from opspec.backends.triton.interpreter.access_log import Access, Kind
from opspec.backends.triton.interpreter.floats import PACKED, Array
from opspec.verdict import skip, stop

Handle = Any  # a TensorHandle: a NumPy array, and the Triton dtype of its elements
# Undefined lanes cycle through these, since maximum would ignore NaN alone. Each survives a cast to 16 bits.
_UNDEFINED = np.array([0x7FD60000, 0x475B0000, 0xC75B0000], np.uint32).view(np.float32)  # NaN and ±56064
_UNDEFINED_INTEGERS = np.array([0x5B5B5B5B5B5B5B5B, 0xA5A5A5A5A5A5A5A5, 0x1717171717171717], np.uint64)
_triton_numpy_dtype = interpreter._get_np_dtype
_numpy_dtypes: dict[str, np.dtype[Any]] = {}


def numpy_dtype(dtype: Any) -> np.dtype[Any]:
    """Cached, because Triton's own lookup builds a table on each call, which is much of a kernel's run time."""
    name = dtype.scalar.name
    if name not in _numpy_dtypes:
        _numpy_dtypes[name] = _triton_numpy_dtype(dtype)
    return _numpy_dtypes[name]


def values_of(handle: Handle) -> Array:
    return floats.decode(handle.data, handle.dtype.scalar.name)


def handle_of(values: Array, dtype: Any) -> Handle:
    dtype = dtype.scalar
    if dtype.name in PACKED:
        return TensorHandle(floats.encode(values, dtype.name), dtype)
    return TensorHandle(values.astype(numpy_dtype(dtype), copy=False), dtype)


def pointer_type(like: Any, origin: bounds_check.Origin | None) -> Any:
    """The origin is kept on the dtype object, which the interpreter shares with every pointer derived from this one."""
    dtype = tl.pointer_type(like.scalar.element_ty)
    dtype.origin = origin
    return dtype


def _origin(handle: Handle) -> bounds_check.Origin | None:
    return getattr(handle.dtype, "origin", None)


def _merge_origins(result: Handle, first: Handle, second: Handle) -> Handle:
    if _origin(first) is not _origin(second):
        result.dtype = pointer_type(result.dtype, None)
    return result


class Builder(interpreter.InterpreterBuilder):  # type: ignore[misc]
    undefined_at: str | None = None  # the launch's first load that left lanes undefined; "" once the hint is printed
    observe: Callable[[Access], None] | None = None  # called before each access

    def _access(self, kind: Kind, pointers: Handle, mask: Any, values: Array | None = None) -> None:
        origin, addresses, element = _origin(pointers), pointers.data, pointers.get_element_ty()
        mask, dtype = np.asarray(mask, dtype=bool), numpy_dtype(element)
        if origin:
            bounds_check.check(origin, addresses, mask, dtype.itemsize, writes=kind is not Kind.LOAD)
        if self.observe:
            mask = mask if mask.shape == addresses.shape else np.broadcast_to(mask, addresses.shape)
            self.observe(Access(kind, origin, addresses, mask, dtype.itemsize, not element.is_floating(), values))

    def binary_op(self, lhs: Handle, rhs: Handle, op: Callable[..., Array]) -> Handle:
        if lhs.data.dtype == bool and op in (np.add, np.subtract):
            op = np.bitwise_xor  # one bit wraps around, where NumPy's bool saturates
        result = op(values_of(lhs), values_of(rhs))
        return handle_of(result, tl.int1 if result.dtype == bool else lhs.dtype)

    def unary_op(self, arg: Handle, op: Callable[..., Array]) -> Handle:
        return handle_of(op(values_of(arg)), arg.dtype)

    def create_maxnumf(self, lhs: Handle, rhs: Handle) -> Handle:
        return self.binary_op(lhs, rhs, np.fmax)

    def create_minnumf(self, lhs: Handle, rhs: Handle) -> Handle:
        return self.binary_op(lhs, rhs, np.fmin)

    def create_clampf(self, arg: Handle, low: Handle, high: Handle, propagate_nan: Any) -> Handle:
        larger, smaller = (np.fmax, np.fmin) if propagate_nan == ir.PROPAGATE_NAN.NONE else (np.maximum, np.minimum)
        return self.binary_op(self.binary_op(arg, low, larger), high, smaller)

    def create_fma(self, x: Handle, y: Handle, z: Handle) -> Handle:
        if z.data.dtype == np.float64:
            return super().create_fma(x, y, z)
        return handle_of(values_of(x).astype(np.float64) * values_of(y) + values_of(z), z.dtype)

    def create_dot(self, a: Handle, b: Handle, total: Handle, *precision: Any) -> Handle:
        start = values_of(total)
        wide = np.float32 if start.dtype == np.float16 else start.dtype
        left, right = values_of(a).astype(wide), values_of(b).astype(wide)
        if not schedule.current.serial_dots:
            return handle_of(left @ right + start, total.dtype)
        terms = (left[..., :, k, None] * right[..., None, k, :] for k in range(left.shape[-1]))
        return handle_of(sum(terms, start), total.dtype)

    def create_dot_scaled(self, *args: Any) -> Handle:
        if not hasattr(super(), "create_dot_scaled") or any(getattr(a, "dtype", None) is tl.bfloat16 for a in args):
            raise skip("Triton's interpreter cannot compute this tl.dot_scaled")
        return super().create_dot_scaled(*args)

    def get_bf16(self, value: float) -> Handle:
        return handle_of(np.array([value]), tl.bfloat16)

    def cast_impl(self, source: Handle, dtype: Any) -> Handle:
        return handle_of(values_of(source), dtype)

    def create_fp_to_fp(self, source: Handle, dtype: Any, rounding: Any) -> Handle:
        data = floats.encode(values_of(source), dtype.scalar.name, toward_zero=rounding == ir.ROUNDING_MODE.RTZ)
        return TensorHandle(data, dtype.scalar)

    def create_extern_elementwise(self, library: str, path: str, symbol: str, args: Any, dtype: Any, pure: Any) -> Any:
        return handle_of(libdevice.compute(symbol, [values_of(arg) for arg in args]), dtype)

    def create_assert(self, condition: Handle, message: str) -> None:
        if not condition:
            raise stop("exception", f"the assertion at {bounds_check.user_line()} failed: {message}")

    def create_assume(self, condition: Handle) -> None:
        self.create_assert(condition, "tl.assume is given something false")

    def create_bitcast(self, source: Handle, dtype: Any) -> Handle:
        origin = _origin(source) if dtype.scalar.is_ptr() else None
        return super().create_bitcast(source, pointer_type(dtype, origin) if origin else dtype)

    def create_select(self, condition: Handle, first: Handle, second: Handle) -> Handle:
        return _merge_origins(super().create_select(condition, first, second), first, second)

    def create_join(self, first: Handle, second: Handle) -> Handle:
        return _merge_origins(super().create_join(first, second), first, second)

    def create_cat(self, first: Handle, second: Handle) -> Handle:
        return _merge_origins(super().create_cat(first, second), first, second)

    def create_masked_load(self, pointers: Handle, mask: Any, other: Handle, *args: Any, **keywords: Any) -> Handle:
        self._access(Kind.LOAD, pointers, mask.data)
        if other is None and not np.all(mask.data):
            dtype = pointers.get_element_ty()
            lanes = handle_of(_UNDEFINED if dtype.is_floating() else _UNDEFINED_INTEGERS, dtype).data
            cycle = np.arange(pointers.data.size).reshape(pointers.data.shape) % len(lanes)
            other = TensorHandle(lanes[cycle], dtype)
            if self.undefined_at is None:
                self.undefined_at = bounds_check.user_line()
        return super().create_masked_load(pointers, mask, other, *args, **keywords)

    def create_masked_store(self, pointers: Handle, value: Handle, mask: Any, *args: Any) -> Any:
        self._access(Kind.STORE, pointers, mask.data, value.data)
        if self.undefined_at and value.dtype.scalar.is_floating():
            stored = values_of(value).astype(np.float32).view(np.uint32)
            if np.any((stored << 1 == _UNDEFINED[:1].view(np.uint32) << 1) & np.asarray(mask.data, dtype=bool)):
                hint = f"the NaN stored at {bounds_check.user_line()} comes from a masked load without `other`"
                print(f"opspec: {hint}, such as {self.undefined_at}: its masked lanes are undefined", file=sys.stderr)
                self.undefined_at = ""
        return super().create_masked_store(pointers, value, mask, *args)

    def create_atomic_cas(self, pointers: Handle, *args: Any) -> Handle:
        self._access(Kind.ATOMIC, pointers, True)
        return super().create_atomic_cas(pointers, *args)

    def create_atomic_rmw(self, op: Any, pointers: Handle, value: Handle, mask: Handle, *args: Any) -> Handle:
        self._access(Kind.ATOMIC, pointers, mask.data)
        if not (shuffle := schedule.current.shuffle):
            return self._atomic_rmw(op, pointers, value, mask, *args)
        # Lanes that share an address take turns in no fixed order either.
        order = np.random.default_rng(shuffle.getrandbits(32)).permutation(pointers.data.size)
        lanes = (TensorHandle(each.data.reshape(-1)[order], each.dtype) for each in (pointers, value, mask))
        before = self._atomic_rmw(op, *lanes, *args)
        return TensorHandle(before.data[order.argsort()].reshape(pointers.data.shape), before.dtype)

    def _atomic_rmw(self, op: Any, pointers: Handle, value: Handle, mask: Handle, *args: Any) -> Handle:
        if op != ir.ATOMIC_OP.FADD or value.data.itemsize > 2:
            return super().create_atomic_rmw(op, pointers, value, mask, *args)
        # Lane by lane, since several may share an address.
        memory, before, live = interpreter._interpreter, np.zeros(value.data.shape, value.data.dtype), np.ones(1, bool)
        for lane in map(tuple, np.argwhere(mask.data)):
            address, addend = np.array([pointers.data[lane]]), np.array([value.data[lane]])
            old = TensorHandle(memory.load(address, live, addend, addend.dtype), value.dtype)
            memory.store(address, self.binary_op(old, TensorHandle(addend, value.dtype), np.add).data, live)
            before[lane] = old.data[0]
        return TensorHandle(before, value.dtype.scalar)
