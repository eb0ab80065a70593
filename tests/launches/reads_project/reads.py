"""Right results, from loads with and without their masks."""

import torch
import triton
import triton.language as tl

KEPT = []


@triton.jit
def double(x, out, n, MASKED: tl.constexpr):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    values = tl.load(x + at, at < n) if MASKED else tl.load(x + at)
    tl.store(out + at, 2 * values, at < n)


@triton.jit
def difference(x, out, n, MASKED: tl.constexpr):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    before = tl.load(x + at - 1, (at < n) & (at > 0) if MASKED else at < n)
    tl.store(out + at, tl.load(x + at, at < n) - tl.where(at > 0, before, 0), at < n)


def right_large_workspace(x):
    KEPT[:] = [*KEPT[-1:], torch.empty(2**20 + len(KEPT), device=x.device).fill_(1)]
    return 2 * x * KEPT[0][-1]


def reads_past_its_own_buffer(x):
    copy, out = torch.empty_like(x).copy_(x), torch.empty_like(x)
    double[(triton.cdiv(len(x), 256),)](copy, out, len(x), False)
    return out
