import triton
import triton.language as tl


@triton.autotune(
    configs=[
        triton.Config({"BLOCK_M": 32, "BLOCK_N": 32, "BLOCK_K": 32}, num_warps=2),
        triton.Config({"BLOCK_M": 64, "BLOCK_N": 64, "BLOCK_K": 32}, num_warps=4),
    ],
    key=["M", "N", "K"],
)
@triton.heuristics({"EVEN_K": lambda args: args["K"] % args["BLOCK_K"] == 0})
@triton.jit
def matmul(
    a_ptr,
    b_ptr,
    out_ptr,
    M,
    N,
    K,
    a_stride_m,
    a_stride_k,
    b_stride_k,
    b_stride_n,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
    EVEN_K: tl.constexpr,
    PRECISION: tl.constexpr = "ieee",
):
    # Indices are 64 bits wide, or their products with the strides would wrap in a large matrix.
    rows = tl.program_id(0).to(tl.int64) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    columns = tl.program_id(1).to(tl.int64) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, K, BLOCK_K):
        inner = start + tl.arange(0, BLOCK_K).to(tl.int64)
        a_inside, b_inside = rows < M, columns < N
        if not EVEN_K:
            a_inside, b_inside = a_inside & (inner[None, :] < K), b_inside & (inner[:, None] < K)
        a = tl.load(a_ptr + rows * a_stride_m + inner[None, :] * a_stride_k, mask=a_inside, other=0.0)
        b = tl.load(b_ptr + inner[:, None] * b_stride_k + columns * b_stride_n, mask=b_inside, other=0.0)
        # Triton's default on a GPU is tfloat32, which a spec has to admit to with `compute: tfloat32`.
        total = tl.dot(a, b, total, input_precision=PRECISION)
    tl.store(out_ptr + rows * N + columns, total, mask=(rows < M) & (columns < N))
