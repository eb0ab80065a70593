import os

import triton
import triton.language as tl

WRONG = tl.constexpr("MENDED" not in os.environ)


@triton.jit
def relu(x_ptr, out_ptr, n, KIND: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + at, mask=at < n).to(KIND)
    tl.store(out_ptr + at, tl.where(x < 0, 0, x), mask=at < (n // BLOCK * BLOCK if WRONG else n))
