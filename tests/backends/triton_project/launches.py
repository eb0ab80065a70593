"""Copies: right ones, ones that stray outside their tensors, and ones that cannot be launched."""

import torch
import triton
import triton.language as tl


@triton.jit
def copy(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + i, tl.load(x_ptr + i, mask=i < n), mask=i < n)


@triton.jit
def unmasked_load(x_ptr, out_ptr, n):
    i = tl.arange(0, 64)
    x = tl.load(x_ptr + i)  # overread
    tl.store(out_ptr + i, x, mask=i < n)


@triton.jit
def unmasked_store(x_ptr, out_ptr, n):
    i = tl.arange(0, 64)
    tl.store(out_ptr + i, tl.load(x_ptr + i, mask=i < n))  # overrun


@triton.jit
def reads_before(x_ptr, out_ptr, n):
    i = tl.arange(0, 64)
    tl.load(x_ptr.to(tl.pointer_type(tl.int32)) + i - 1, mask=i < n)
    copy(x_ptr, out_ptr, n, 64)


@triton.jit
def atomic_past_end(x_ptr, out_ptr, n):
    copy(x_ptr, out_ptr, n, 64)
    tl.atomic_add(out_ptr + n, 0.0)


@triton.jit
def far_store(x_ptr, out_ptr, n):
    tl.store(out_ptr + n.to(tl.int64) * (1 << 36), 0.0)


@triton.jit
def either(x_ptr, y_ptr, out_ptr, n):
    i = tl.arange(0, 64)
    tl.store(out_ptr + i, tl.load(tl.where(i % 2 == 0, x_ptr + i, y_ptr + i), mask=i < n), mask=i < n)


@triton.jit
def _through_table(table_ptr, out_ptr, n):
    copy(tl.load(table_ptr).to(tl.pointer_type(tl.float32)), out_ptr, n, 64)


def through_table(x):
    out = torch.empty_like(x)
    _through_table[(1,)](torch.tensor([x.data_ptr()], device=x.device), out, x.numel())
    return out


def through_view(x):
    out = torch.empty_like(x)
    copy[(1,)](x[:1], out[:1], x.numel(), 64)
    return out


@triton.jit
def bad_range(x_ptr, out_ptr, n):
    copy(x_ptr, out_ptr, n, 48)


@triton.jit
def asserts(x_ptr, out_ptr, n):
    tl.device_assert(n < 10, "too long")
    copy(x_ptr, out_ptr, n, 64)


@triton.autotune([triton.Config({"BLOCK": size}) for size in (8, 16, 32)], key=["n"])
@triton.jit
def tuned(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK < 32)
    copy(x_ptr, out_ptr, n, BLOCK)


@triton.autotune([triton.Config({"PARITY": parity}) for parity in (0, 1)], key=["n"])
@triton.jit
def tuned_halves(x_ptr, out_ptr, n, PARITY: tl.constexpr):
    """Each config writes what the other leaves."""
    i = 2 * tl.arange(0, 32) + PARITY
    tl.store(out_ptr + i, tl.load(x_ptr + i, mask=i < n), mask=i < n)


def wrapped_halves(x):
    out = torch.empty_like(x)
    tuned_halves.cache.clear()  # so that every call tunes
    tuned_halves[(1,)](x, out, x.numel())
    return out


@triton.jit
def accumulate(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.atomic_add(out_ptr + i, tl.load(x_ptr + i, mask=i < n), mask=i < n)


def add_to_zeros(x, **options):
    out, configs = torch.zeros_like(x), [triton.Config({"BLOCK": size}) for size in (64, 128)]
    triton.autotune(configs, key=["n"], **options)(accumulate)[(1,)](x, out, x.numel())
    return out


def with_reset(x):
    return add_to_zeros(x, reset_to_zero=["out_ptr"])


def without_reset(x):
    return add_to_zeros(x)


@triton.jit
def long_copy(x, out, n, WIDE: tl.constexpr):
    program = tl.program_id(0)
    if WIDE:
        program = program.to(tl.int64)
    i = program * 4096 + tl.arange(0, 4096)
    tl.store(out + i, tl.load(x + i, mask=i < n), mask=i < n)


@triton.jit
def greedy(x, out, n):
    """Each pipeline stage takes 64 KB of shared memory."""
    places = tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 128)[None, :]
    total = tl.zeros((128, 128), tl.float32)
    for step in range(n):
        total = tl.dot(tl.load(x + places + step * 16384), tl.load(out + places + step * 16384), total)
    tl.store(out + places, total)
