op: rms_norm
description: Triton kernels behind a torch.autograd.Function, forward and backward.
golden: F.rms_norm(x, [N], weight, eps)
kernels:
  triton: rms_norm.py:rms_norm
requires: [triton]
inputs:
  x: {shape: [M, N]}
  weight: {shape: [N]}
attrs: {eps: [1e-5]}
shapes: [{M: 3, N: 37}, {M: 8, N: 256}, {M: 4, N: 1000}]
dtypes: [floats]
variants: [all, grad, grad+transposed]
