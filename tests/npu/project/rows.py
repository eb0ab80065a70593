import triton
import triton.language as tl


@triton.jit
def twice(x, out, n):
    """It calls Triton's own library, as functions and as a method."""
    at = tl.arange(0, 8)
    value = tl.load(x + at, at < n, 0.0) + tl.zeros([8], tl.float32)
    tl.store(out + at, tl.sum(value[:, None], 1) + value[:, None].max(1), at < n)


@triton.jit
def thrice(x, out, n):
    at = tl.arange(0, 8)
    tl.store(out + at, tl.sum(3 * tl.load(x + at, at < n, 0.0)[:, None], 1), at < n)
