op: matmul
description: An autotuned Triton kernel. The grid sees the block sizes that the autotuner chose.
golden: a @ b
kernels:
  triton:
    triton: matmul.py:matmul
    grid: cdiv(M, BLOCK_M), cdiv(N, BLOCK_N)
    args: a, b, out, M, N, K, *a.stride(), *b.stride()
inputs:
  a: {shape: [M, K]}
  b: {shape: [K, N]}
shapes: [{M: 64, N: 64, K: 64}, {M: 37, N: 70, K: 100}, {M: 5, N: 9, K: 520}, {M: 64, N: 48, K: 4096}]
dtypes: [floats]
variants: [values, transposed, padded, empty]
# The long row is for 16 bits. The interpreter is slow, so it gets one variant of it.
where: K < 4096 or (itemsize == 2 and (device == "cuda" or variant == "base"))
