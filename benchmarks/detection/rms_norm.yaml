op: rms_norm
golden: F.rms_norm(x, x.shape[-1:], weight, eps)
inputs:
  x: {shape: [M, N]}
  weight: {shape: [N]}
shapes: [{M: 3, N: 24}, {M: 4, N: 1100}]
dtypes: [float32, float16]
attrs: {eps: [1e-6]}
variants: all
requires: [triton]
kernels:
  ok_triton_rows: rms_norm.py:ok_triton_rows
  ok_rounds_before_gain: rms_norm.py:ok_rounds_before_gain
  ok_warp_lanes: rms_norm.py:ok_warp_lanes
  bug_triton_row_stride: rms_norm.py:bug_triton_row_stride
  bug_fixed_eps: rms_norm.py:bug_fixed_eps
  bug_narrow_sum: rms_norm.py:bug_narrow_sum
