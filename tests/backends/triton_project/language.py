"""Right kernels that Triton's own interpreter gets wrong or cannot run, and wrong twins of some."""

import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.libdevice import tanh
from triton.language.math import rsqrt


@triton.jit
def _both(x_ptr, y_ptr, n):
    i = tl.arange(0, 64)
    return i, tl.load(x_ptr + i, mask=i < n), tl.load(y_ptr + i, mask=i < n)


@triton.jit
def add(x, y, out, n):
    i, a, b = _both(x, y, n)
    tl.store(out + i, a + b, mask=i < n)


@triton.jit
def product(x, y, out, n):
    i, a, b = _both(x, y, n)
    tl.store(out + i, -a * b, mask=i < n)


@triton.jit
def less(x, y, out, n):
    i, a, b = _both(x, y, n)
    tl.store(out + i, (a < b) & (n > 0), mask=i < n)


@triton.jit
def maximum(x, y, out, n):
    i, a, b = _both(x, y, n)
    tl.store(out + i, tl.maximum(a, b, propagate_nan=tl.PropagateNan.ALL), mask=i < n)


@triton.jit
def plain_maximum(x, y, out, n):
    i, a, b = _both(x, y, n)
    tl.store(out + i, max(a, b), mask=i < n)


@triton.jit
def clamp(x, out, n, KEEP_NAN: tl.constexpr):
    i = tl.arange(0, 64)
    a = tl.load(x + i, mask=i < n).to(tl.float32)
    nan: tl.constexpr = tl.PropagateNan.ALL if KEEP_NAN else tl.PropagateNan.NONE
    tl.store(out + i, tl.clamp(a, -0.5, 0.5, propagate_nan=nan), mask=i < n)


@triton.jit
def cast(x, out, n, ROUNDING: tl.constexpr):
    i = tl.arange(0, 1024)
    a = tl.load(x + i, mask=i < n)
    tl.store(out + i, a.to(out.dtype.element_ty, fp_downcast_rounding=ROUNDING), mask=i < n)


@triton.jit
def scale(x, out, n, factor):
    i = tl.arange(0, 64)
    tl.store(out + i, tl.load(x + i, mask=i < n) * factor.to(tl.float32), mask=i < n)


@triton.jit
def special(x, out, n):
    i = tl.arange(0, 64)
    a = tl.load(x + i, mask=i < n)
    tl.store(out + i, tanh(a) * libdevice.erfc(a) * rsqrt(1 + libdevice.pow(a, 2)), mask=i < n)


@triton.jit
def bessel(x, out, n):
    i = tl.arange(0, 64)
    tl.store(out + i, libdevice.j0(tl.load(x + i, mask=i < n)), mask=i < n)


@triton.jit
def assembly(x, out, n):
    i = tl.arange(0, 64)
    a = tl.load(x + i, mask=i < n)
    tl.store(out + i, tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [a], tl.float32, True, 1), mask=i < n)


@triton.jit
def copy_rows(x, out, M, N):
    """`and` joins two masks, and the counter of a run-time loop is a tensor."""
    for first in range(0, M, 4):
        rows, columns = first.to(tl.int64) + tl.arange(0, 4)[:, None], tl.arange(0, 64)[None, :]
        inside = rows < M and not columns >= N
        tl.store(out + rows * N + columns, tl.load(x + rows * N + columns, mask=inside), mask=inside)


@triton.jit
def _tile(x, M, N, other):
    rows, columns = tl.arange(0, 8), tl.arange(0, 64)
    places, inside = rows[:, None] * N + columns[None, :], (rows[:, None] < M) & (columns[None, :] < N)
    return rows, places, inside, tl.load(x + places, mask=inside, other=other)


@triton.jit
def row_sum(x, out, M, N, OTHER: tl.constexpr):
    rows, _, _, tile = _tile(x, M, N, OTHER)
    tl.store(out + rows, tl.sum(tile, axis=1), mask=rows < M)


@triton.jit
def row_max(x, out, M, N, OTHER: tl.constexpr):
    rows, _, _, tile = _tile(x, M, N, OTHER)
    tl.store(out + rows, tl.max(tile, axis=1), mask=rows < M)


@triton.jit
def row_argmax(x, out, M, N):
    rows, _, _, tile = _tile(x, M, N, float("-inf"))
    tl.store(out + rows, tl.argmax(tile, axis=1), mask=rows < M)


@triton.jit
def _larger_by_branch(a, b):
    larger = b
    if a > b:
        larger = a
    return larger


@triton.jit
def row_max_by_branch(x, out, M, N):
    rows, _, _, tile = _tile(x, M, N, float("-inf"))
    tl.store(out + rows, tl.reduce(tile, 1, _larger_by_branch), mask=rows < M)


@triton.jit
def row_cumsum(x, out, M, N, REVERSE: tl.constexpr):
    _, places, inside, tile = _tile(x, M, N, 0)
    tl.store(out + places, tl.cumsum(tile, axis=1, reverse=REVERSE), mask=inside)


@triton.jit
def dot(x, y, out):
    places = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    tl.store(out + places, tl.dot(tl.load(x + places), tl.load(y + places)))


@triton.jit
def twice_by_atomics(x, out, n):
    i = tl.arange(0, 64)
    a = tl.load(x + i, mask=i < n)
    tl.store(out + i, a, mask=i < n)
    tl.debug_barrier()
    tl.atomic_add(out + i, a, mask=i < n)
