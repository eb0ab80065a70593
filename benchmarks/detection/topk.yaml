op: topk
golden: torch.topk(x, k)
inputs:
  x: {shape: [M, N]}
outputs:
  values: {}
  indices: {check: ["close(x.gather(-1, indices), values)", "indices.sort(-1).values.diff() > 0"]}
shapes: [{M: 5, N: 8}, {M: 4, N: 640}]
where: N >= k
dtypes: [float32, float16]
attrs: {k: [6]}
variants: all
kernels:
  ok_sort_takes_last_tie: topk.py:ok_sort_takes_last_tie
  ok_two_stages: topk.py:ok_two_stages
  bug_blocks_keep_too_few: topk.py:bug_blocks_keep_too_few
  bug_taken_marked_with_minus_inf: topk.py:bug_taken_marked_with_minus_inf
  bug_radix_key_of_negatives: topk.py:bug_radix_key_of_negatives
