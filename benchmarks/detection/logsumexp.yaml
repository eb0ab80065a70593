op: logsumexp
golden: torch.logsumexp(x, -1)
shapes: [[5, 12], [2, 3, 256], [3, 2000]]
dtypes: [floats]
variants: all
kernels:
  ok_exp2: logsumexp.py:ok_exp2
  ok_split: logsumexp.py:ok_split
  bug_peak_starts_at_zero: logsumexp.py:bug_peak_starts_at_zero
  bug_infinite_shift: logsumexp.py:bug_infinite_shift
  bug_tail_repeats_last: logsumexp.py:bug_tail_repeats_last
