import triton
import triton.language as tl


@triton.jit
def softmax(x_ptr, out_ptr, n, row_stride, column_stride, BLOCK: tl.constexpr):
    """One program for each row, which fits one block."""
    row = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    inside = columns < n
    x = tl.load(x_ptr + row * row_stride + columns * column_stride, mask=inside, other=float("-inf")).to(tl.float32)
    weights = tl.exp(x - tl.max(x, axis=0))
    tl.store(out_ptr + row * n + columns, weights / tl.sum(weights, axis=0), mask=inside)
