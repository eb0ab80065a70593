op: retention
golden: retention.py:golden
inputs:
  q: {shape: [H, L, 32]}
  k: {shape: [H, L, 32]}
  v: {shape: [H, L, 16]}
  decay: {shape: [H], dtype: float32, values: {uniform: [0.96, 0.999]}, domain: [0.5, 1]}
shapes: [{H: 4, L: 40}, {H: 3, L: 100}]
dtypes: [float16, bfloat16]
variants: []
kernels:
  ok_chunked: retention.py:ok_chunked
  ok_parallel: retention.py:ok_parallel
  bug_decay_in_input_dtype: retention.py:bug_decay_in_input_dtype
  bug_scale_one_percent_off: retention.py:bug_scale_one_percent_off
