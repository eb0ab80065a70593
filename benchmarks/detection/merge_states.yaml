op: merge_states
golden: merge_states.py:golden
inputs:
  a: {shape: [T, H, D]}
  lse_a: {shape: [T, H], dtype: float32, values: {normal: [6, 3]}, domain: [-40, 40]}
  b: {shape: [T, H, D]}
  lse_b: {shape: [T, H], dtype: float32, values: {normal: [3, 3]}, domain: [-40, 40]}
outputs: [out, lse]
shapes: [{T: 13, H: 4, D: 24}]
dtypes: [float16, bfloat16]
variants: all
kernels:
  ok_shifted_exp2: merge_states.py:ok_shifted_exp2
  ok_sigmoid_of_gap: merge_states.py:ok_sigmoid_of_gap
  bug_skips_small_side: merge_states.py:bug_skips_small_side
  bug_shares_from_narrow_lse: merge_states.py:bug_shares_from_narrow_lse
