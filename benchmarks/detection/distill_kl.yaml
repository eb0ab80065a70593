op: distill_kl
golden: distill_kl.py:golden
inputs:
  student: {shape: [B, V], values: {normal: [0, 3]}, domain: [-50, 50]}
  teacher: {shape: [B, V], values: {normal: [0, 3]}, domain: [-50, 50], grad: false}
shapes: [{B: 6, V: 700}]
where: V > 0
dtypes: [float32, bfloat16]
attrs: {temperature: [2.0]}
variants: [all, grad]
kernels:
  ok_from_logsumexp: distill_kl.py:ok_from_logsumexp
  ok_normalises_last: distill_kl.py:ok_normalises_last
  bug_eps_in_logarithm: distill_kl.py:bug_eps_in_logarithm
  bug_gradient_skips_rare_tokens: distill_kl.py:bug_gradient_skips_rare_tokens
