op: selective_scan
golden: selective_scan.py:golden
inputs:  # all finite, since a chunked scan spreads a NaN to the earlier steps of its chunk
  u: {shape: [L, D], domain: [-16, 16]}
  dt: {shape: [L, D], values: {uniform: [0.001, 0.1]}, domain: [0.001, 1]}
  a: {shape: [D, N], dtype: float32, values: {uniform: [-8, -0.5]}, domain: [-8, -0.01]}
  b: {shape: [L, N], domain: [-8, 8]}
  c: {shape: [L, N], domain: [-8, 8]}
outputs: [y, state]
shapes: [{L: 20, D: 12, N: 8}]
dtypes: [float32, bfloat16]
variants: all
kernels:
  ok_chunked: selective_scan.py:ok_chunked
  ok_associative_exp2: selective_scan.py:ok_associative_exp2
  bug_state_carried_in_input_dtype: selective_scan.py:bug_state_carried_in_input_dtype
  bug_short_log2e: selective_scan.py:bug_short_log2e
