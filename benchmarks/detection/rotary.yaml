op: rotary
golden: rotary.py:golden
inputs:
  x: {shape: [H, S, 2 * P]}
shapes: [{H: 2, S: 7, P: 4}, {H: 1, S: 200, P: 16}]
dtypes: [floats]
attrs: {base: [10000, 500000]}
variants: all
kernels:
  ok_cached_table: rotary.py:ok_cached_table
  ok_angles_by_exp2: rotary.py:ok_angles_by_exp2
  bug_cache_forgets_base: rotary.py:bug_cache_forgets_base
  bug_cache_keeps_first_dtype: rotary.py:bug_cache_keeps_first_dtype
  bug_narrow_frequencies: rotary.py:bug_narrow_frequencies
