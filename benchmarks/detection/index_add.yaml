op: index_add
golden: torch.index_add(x, 0, index, source)
inputs:
  x: {shape: [M, D]}
  index: {shape: [K], dtype: int64, domain: [0, M - 1]}
  source: {shape: [K, D]}
shapes: [{M: 4, D: 8, K: 40}, {M: 300, D: 33, K: 12}]
where: M > 0
dtypes: [float32, int32]
variants: all
kernels:
  ok_atomics_in_reverse: index_add.py:ok_atomics_in_reverse
  ok_sorted_segments: index_add.py:ok_sorted_segments
  bug_difference_of_prefix_sums: index_add.py:bug_difference_of_prefix_sums
  bug_float_atomics_for_integers: index_add.py:bug_float_atomics_for_integers
  bug_returns_its_workspace: index_add.py:bug_returns_its_workspace
