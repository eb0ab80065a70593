"""Doubles a vector, on one stream or another."""

import torch
import triton
import triton.language as tl

OWN = torch.cuda.Stream()


@triton.jit
def double(x, out, n):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(out + at, 2 * tl.load(x + at, at < n), at < n)


def _on(stream, x, waits, joins):
    current = torch.cuda.current_stream()
    if waits:
        stream.wait_stream(current)
    out = torch.empty_like(x)
    with torch.cuda.stream(stream):
        double[(triton.cdiv(x.numel(), 256),)](x, out, x.numel())
    if joins:
        current.wait_stream(stream)
    return out


def right_current(x):
    return _on(torch.cuda.current_stream(), x, False, False)


def right_own_stream(x):
    return _on(OWN, x.clone(), True, True)


def right_default_stream(x):
    return _on(torch.cuda.default_stream(), x, True, True)


def right_synchronizes(x):
    torch.cuda.synchronize()
    out = _on(OWN, x, False, False)
    torch.cuda.synchronize()
    return out


def default_stream(x):
    return _on(torch.cuda.default_stream(), x, False, False)


def default_stream_after_a_wait(x):
    x[0].item()
    return default_stream(x)


def not_waiting(x):
    return _on(OWN, x, False, True)


def not_joined(x):
    return _on(OWN, x, True, False)


class RightBackward(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: right_current(x))
    backward = staticmethod(lambda ctx, upstream: right_current(upstream.contiguous()))


class DefaultStreamBackward(RightBackward):
    backward = staticmethod(lambda ctx, upstream: default_stream(upstream.contiguous()))
