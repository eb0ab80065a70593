op: conv1d
golden: F.conv1d(x, weight, padding=2)
inputs:
  x: {shape: [B, C, L]}
  weight: {shape: [K, C, 5]}
shapes: [{B: 2, C: 3, L: 17, K: 4}, {B: 1, C: 96, L: 64, K: 8}]
where: C > 0 and L > 0 and K > 0
dtypes: [floats]
variants: all
kernels:
  ok_im2col: conv1d.py:ok_im2col
  ok_one_product_a_tap: conv1d.py:ok_one_product_a_tap
  ok_channels_in_turn: conv1d.py:ok_channels_in_turn
  bug_halo_masked_by_product: conv1d.py:bug_halo_masked_by_product
  bug_accumulates_in_output: conv1d.py:bug_accumulates_in_output
  bug_tf32_operands: conv1d.py:bug_tf32_operands
