op: max_pool2d
golden: F.max_pool2d(x, 3, 2, 1)
inputs:
  x: {shape: [B, C, H, W]}
shapes: [{B: 2, C: 3, H: 8, W: 8}, {B: 1, C: 4, H: 15, W: 34}]
where: C > 0 and H > 0 and W > 0
dtypes: [float32, float16]
variants: all
kernels:
  ok_nine_taps: max_pool2d.py:ok_nine_taps
  ok_rows_then_columns: max_pool2d.py:ok_rows_then_columns
  bug_starts_at_lowest_finite: max_pool2d.py:bug_starts_at_lowest_finite
  bug_comparison_drops_nan: max_pool2d.py:bug_comparison_drops_nan
  bug_dense_means_nchw: max_pool2d.py:bug_dense_means_nchw
