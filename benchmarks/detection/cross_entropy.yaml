op: cross_entropy
golden: F.cross_entropy(logits, target, ignore_index=-1, reduction="none")
inputs:
  logits: {shape: [B, V]}
  target: {shape: [B], dtype: int64, domain: [-1, V - 1]}
shapes: [{B: 24, V: 5}, {B: 8, V: 1500}]
where: V > 0
dtypes: [floats]
variants: all
kernels:
  ok_shifted: cross_entropy.py:ok_shifted
  ok_online: cross_entropy.py:ok_online
  bug_log_of_softmax: cross_entropy.py:bug_log_of_softmax
  bug_ignores_by_product: cross_entropy.py:bug_ignores_by_product
  bug_shifts_in_place: cross_entropy.py:bug_shifts_in_place
