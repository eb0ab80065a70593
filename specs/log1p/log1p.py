import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def log1p(x_ptr, out_ptr, n, BLOCK: tl.constexpr, SUB_BLOCK: tl.constexpr):
    """Each program takes BLOCK values, SUB_BLOCK at a time."""
    first = tl.program_id(0) * BLOCK
    end = tl.minimum(first + BLOCK, n)
    for start in range(first, end, SUB_BLOCK):
        offsets = start + tl.arange(0, SUB_BLOCK)
        inside = offsets < end
        x = tl.load(x_ptr + offsets, mask=inside)
        tl.store(out_ptr + offsets, libdevice.log1p(x), mask=inside)
