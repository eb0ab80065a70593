op: qlora_linear
golden: qlora_linear.py:golden
inputs:
  x: {shape: [M, 64 * G]}
  packed: {shape: [N, 32 * G], dtype: uint8, values: {uniform: [0, 255]}, domain: [0, 255]}
  absmax: {shape: [N, G], dtype: float32, values: {uniform: [0.03, 0.08]}}
  down: {shape: [8, 64 * G], values: {normal: [0, 0.02]}}
  up: {shape: [N, 8], values: {normal: [0, 0.05]}}
shapes: [{M: 7, N: 20, G: 2}, {M: 4, N: 48, G: 32}]
dtypes: [float16, bfloat16]
attrs: {scaling: [2.0]}
variants: []
kernels:
  ok_three_matmuls: qlora_linear.py:ok_three_matmuls
  ok_scales_each_group: qlora_linear.py:ok_scales_each_group
  bug_narrow_accumulator: qlora_linear.py:bug_narrow_accumulator
  bug_levels_as_int8: qlora_linear.py:bug_levels_as_int8
