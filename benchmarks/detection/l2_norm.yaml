op: l2_norm
golden: (x.float() * torch.rsqrt(x.float().square().sum(-1, keepdim=True) + eps)).to(x.dtype)
inputs:
  x: {shape: [T, D]}
shapes: [{T: 10, D: 96}]
dtypes: [float32, bfloat16]
attrs: {eps: [1e-6]}
variants: [all, grad, grad+tiny, grad+layouts]
kernels:
  ok_sequential_sum: l2_norm.py:ok_sequential_sum
  ok_backward_from_output: l2_norm.py:ok_backward_from_output
  bug_guard_loses_nan: l2_norm.py:bug_guard_loses_nan
  bug_gradient_without_eps: l2_norm.py:bug_gradient_without_eps
