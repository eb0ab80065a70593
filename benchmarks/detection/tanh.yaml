op: tanh
golden: torch.tanh
shapes: [[64], [8, 256]]
dtypes: [floats]
variants: all
kernels:
  ok_expm1: tanh.py:ok_expm1
  ok_series_then_exp2: tanh.py:ok_series_then_exp2
  bug_c_whole_vectors: {c: tanh.c:bug_whole_vectors, args: "x, out, x.numel()", dtypes: [float32]}
  bug_from_sigmoid: tanh.py:bug_from_sigmoid
  bug_saturates_early: tanh.py:bug_saturates_early
