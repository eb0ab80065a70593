op: lamb
golden: lamb.py:golden
inputs:
  p: {shape: [N], dtype: float32, values: {normal: [0, 0.1]}, domain: [-10, 10]}
  g: {shape: [N], values: {normal: [0, 0.01]}, domain: [-100, 100]}
  m: {shape: [N], dtype: float32, values: {normal: [0, 0.003]}, domain: [-100, 100]}
  v: {shape: [N], dtype: float32, values: {uniform: [0.00001, 0.0001]}, domain: [0, 10000]}
outputs: [new_p, new_m, new_v]
shapes: [{N: 1500}]
dtypes: [float32, bfloat16]
attrs: [{lr: 0.01, beta1: 0.9, beta2: 0.999, eps: 1e-6, decay: 0.1, step: 100}]
variants: all
kernels:
  ok_float32_scalars: lamb.py:ok_float32_scalars
  ok_folded_corrections: lamb.py:ok_folded_corrections
  bug_eps_before_correction: lamb.py:bug_eps_before_correction
  bug_norm_without_decay: lamb.py:bug_norm_without_decay
