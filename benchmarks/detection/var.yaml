op: var
golden: torch.var(x, -1)
inputs:
  x: {shape: [M, N]}
shapes: [{M: 6, N: 16}, {M: 4, N: 512}, {M: 2, N: 8192}]
where: N > 1
dtypes: [floats]
variants: all
kernels:
  ok_two_pass: var.py:ok_two_pass
  ok_chan_merge: var.py:ok_chan_merge
  bug_tail_weighs_a_full_block: var.py:bug_tail_weighs_a_full_block
  bug_narrow_mean: var.py:bug_narrow_mean
  bug_raw_moments: var.py:bug_raw_moments
