import torch
import triton
import triton.language as tl


@triton.jit
def row_sum(x, out, n, MASKED: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, 512)
    values = tl.load(x + row * n + columns, columns < n) if MASKED else tl.load(x + row * n + columns)
    tl.store(out + row, tl.sum(tl.where(columns < n, values, 0)))


def right(x, masked=True):
    out = torch.empty(len(x), device=x.device)
    row_sum[(len(x),)](x, out, x.shape[1], masked)
    return out


def unmasked(x):
    return right(x, False)
