op: group_norm
golden: F.group_norm(x, groups, weight, bias, eps)
inputs:
  x: {shape: [B, groups * C, H, W]}
  weight: {shape: [groups * C], domain: [-8, 8]}
  bias: {shape: [groups * C], domain: [-8, 8]}
shapes: [{B: 2, C: 4, H: 12, W: 14}]
dtypes: [float32, float16]
attrs: [{groups: 3, eps: 1e-5}]
variants: all
kernels:
  ok_two_passes: group_norm.py:ok_two_passes
  ok_merged_moments_folded: group_norm.py:ok_merged_moments_folded
  bug_mean_of_squares: group_norm.py:bug_mean_of_squares
  bug_mean_saved_in_input_dtype: group_norm.py:bug_mean_saved_in_input_dtype
