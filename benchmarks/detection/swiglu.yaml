op: swiglu
golden: F.silu(gate) * up
inputs:
  gate: {shape: [M, N], domain: [-200, 200]}
  up: {shape: [M, N], domain: [-200, 200]}
shapes: [{M: 3, N: 20}, {M: 8, N: 256}]
dtypes: [floats]
variants: [all, grad, grad+values]
kernels:
  ok_recomputed_sigmoid: swiglu.py:ok_recomputed_sigmoid
  ok_from_silu: swiglu.py:ok_from_silu
  bug_quotient_rule_overflows: swiglu.py:bug_quotient_rule_overflows
  bug_upstream_taken_as_dense: swiglu.py:bug_upstream_taken_as_dense
  bug_saves_half_sigmoid: swiglu.py:bug_saves_half_sigmoid
