op: matmul_to_float32
extends: matmul.yaml
description: A float32 product of 16-bit inputs. Tensor cores truncate as they accumulate, which shows when K is long.
requires: [cuda]
golden: a.float() @ b.float()
kernels:
  triton:
    triton: matmul.py:matmul
    grid: cdiv(M, BLOCK_M), cdiv(N, BLOCK_N)
    args: a, b, out, M, N, K, *a.stride(), *b.stride()
  cublas: torch.mm(a, b, out_dtype=torch.float32)
shapes: [{M: 37, N: 70, K: 100}, {M: 128, N: 128, K: 4096}, {M: 128, N: 128, K: 16384}]
dtypes: [float16, bfloat16]
variants: [values]
where: null
---
op: matmul_tfloat32
extends: matmul.yaml
description: Float32 inputs, of which tensor cores read 11 significant bits
requires: [cuda]
kernels:
  triton:
    triton: matmul.py:matmul
    grid: cdiv(M, BLOCK_M), cdiv(N, BLOCK_N)
    args: a, b, out, M, N, K, *a.stride(), *b.stride(), PRECISION="tf32"
  cublas: cublas.py:mm_tfloat32
shapes: [{M: 37, N: 70, K: 100}, {M: 128, N: 128, K: 4096}]
dtypes: [float32]
variants: [values]
tolerance: {compute: tfloat32}
where: null
---
op: matmul_float8
description: cuBLAS's float8 product, with one scale for each operand
requires: [cuda]
golden: (a.float() @ b.float().T * a_scale * b_scale).to(out_dtype)
kernels:
  cublas: torch._scaled_mm(a, b.T, a_scale, b_scale, out_dtype=out_dtype)
# It takes the second operand by columns, and N and K only in multiples of 16.
inputs:
  a: {shape: [M, 16 * K16]}
  b: {shape: [16 * N16, 16 * K16]}
  a_scale: {shape: [], dtype: float32, values: {uniform: [0.01, 2]}, vary: false}
  b_scale: {shape: [], dtype: float32, values: {uniform: [0.01, 2]}, vary: false}
shapes: [{M: 48, N16: 5, K16: 7}, {M: 128, N16: 8, K16: 256}]
dtypes: [float8_e4m3fn]
attrs: {out_dtype: [torch.bfloat16, torch.float32]}
variants: [values]
