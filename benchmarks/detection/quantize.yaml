op: quantize
golden: (torch.round(x.double() / scale) + zero_point).clamp(-128, 127).to(torch.int8)
inputs:
  x: {domain: [-inf, inf]}
shapes: [[40], [3, 512]]
dtypes: [float32, float16]
attrs: [{scale: 0.125, zero_point: 0}, {scale: 0.0625, zero_point: 3}]
variants: all
requires: [triton]
kernels:
  ok_triton_magic_rounding: quantize.py:ok_triton_magic_rounding
  ok_clamps_first: quantize.py:ok_clamps_first
  bug_triton_unmasked_load: quantize.py:bug_triton_unmasked_load
  bug_zero_point_before_rounding: quantize.py:bug_zero_point_before_rounding
  bug_symmetric_limits: quantize.py:bug_symmetric_limits
