op: fp8_block_matmul
golden: fp8_block_matmul.py:golden
inputs:
  a: {shape: [M, 128 * G]}
  b: {shape: [N, 128 * G]}
  scale_a: {shape: [M, G], dtype: float32, values: {uniform: [0.01, 0.05]}, domain: [0.0001, 1]}
  scale_b: {shape: [G], dtype: float32, values: {uniform: [0.01, 0.05]}, domain: [0.0001, 1]}
shapes: [{M: 6, N: 20, G: 4}]
dtypes: [float8_e4m3fn]
variants: all
kernels:
  ok_scales_each_block: fp8_block_matmul.py:ok_scales_each_block
  ok_rescales_accumulator: fp8_block_matmul.py:ok_rescales_accumulator
  bug_block_sums_in_float16: fp8_block_matmul.py:bug_block_sums_in_float16
  bug_flushes_subnormals: fp8_block_matmul.py:bug_flushes_subnormals
