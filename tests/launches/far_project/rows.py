"""Doubles each row of a matrix, or of a batch of them."""

import ctypes

import psutil
import torch
import triton
import triton.language as tl


@triton.jit
def double(x, out, n, x_stride, out_stride, WIDE: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, 64)
    if WIDE:
        row = row.to(tl.int64)
    values = tl.load(x + row * x_stride + columns, columns < n)
    tl.store(out + row * out_stride + columns, 2 * values, columns < n)


def _launched(x, out, wide, stride=None):
    rows = x.numel() // x.shape[-1]
    double[(rows,)](x, out, x.shape[-1], stride or x.stride(-2), out.stride(-2), wide)
    taken = torch.cuda.max_memory_allocated() if x.is_cuda else psutil.Process().memory_info().rss
    if taken > 2**31:
        raise SystemExit(f"{taken} bytes are in use")
    return out


def wide(x):
    return _launched(x, torch.empty_like(x), True)


def narrow(x):
    return _launched(x, torch.empty_like(x), False)


def truncates(x):
    return _launched(x, torch.empty_like(x), True, ctypes.c_int(x.stride(-2)).value)


def copies(x):
    x = x.contiguous()
    return _launched(x, torch.empty_like(x), False)


def keeps_strides(x):
    return _launched(x, x.new_empty_strided(x.shape, x.stride()), True)


def narrow_in_its_result(x):
    return _launched(x.contiguous(), torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=x.device), False)


def ignores_strides(x):
    return _launched(x, torch.empty_like(x), False, x.shape[-1])


def refuses(x):
    if max(x.stride()) > 2**20:
        raise ValueError("too large for 32-bit offsets")
    return narrow(x)
