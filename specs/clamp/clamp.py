import triton
import triton.language as tl


@triton.jit
def clamp(x_ptr, out_ptr, n, low, high, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < n
    x = tl.load(x_ptr + offsets, mask=inside).to(tl.float32)
    # By default tl.clamp turns NaN into one of the limits.
    clamped = tl.clamp(x, low, high, propagate_nan=tl.PropagateNan.ALL)
    tl.store(out_ptr + offsets, clamped, mask=inside)
