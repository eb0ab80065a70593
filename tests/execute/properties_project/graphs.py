"""Kernels that a CUDA graph can and cannot replay. All are right when they are called as usual."""

import torch
import triton
import triton.language as tl

_kept = {}


@triton.jit
def add_to_total(x, total, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(total, tl.sum(tl.load(x + at, at < n, 0.0)))


@triton.jit
def divide(x, total, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n, 0.0) / tl.load(total), at < n)


def _normalise(x, total):
    out, grid = torch.empty_like(x), (triton.cdiv(len(x), 64),)
    add_to_total[grid](x, total, len(x), 64)
    divide[grid](x, total, out, len(x), 64)
    return out


def normalise(x):
    return _normalise(x, x.new_zeros(()))


def joins_its_stream(x):
    main, side = torch.cuda.current_stream(), torch.cuda.Stream()
    side.wait_stream(main)
    with torch.cuda.stream(side):
        out = normalise(x)
    main.wait_stream(side)
    return out


def reads_on_the_host(x):
    return x / x.sum().item()


def freezes_a_scalar(x):
    if not torch.cuda.is_current_stream_capturing():
        _kept["sum"] = x.sum().item()
    return x / _kept["sum"]


def clears_outside_the_graph(x):
    """Each call takes a total that the call before it made."""
    total = _kept.pop("total") if "total" in _kept else x.new_zeros(())
    if not torch.cuda.is_current_stream_capturing():
        _kept["total"] = x.new_zeros(())
    _kept["in use"] = total
    return _normalise(x, total)
