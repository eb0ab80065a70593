op: adafactor
golden: adafactor.py:golden
inputs:
  p: {shape: [M, N], values: {normal: [0, 0.1]}}
  g: {shape: [M, N], values: {normal: [0, 0.02]}}
  row: {shape: [M], dtype: float32, values: {uniform: [0.0001, 0.0004]}, domain: [0, 1]}
  column: {shape: [N], dtype: float32, values: {uniform: [0.0001, 0.0004]}, domain: [0, 1]}
outputs: [new_p, new_row, new_column]
shapes: [{M: 9, N: 20}, {M: 48, N: 200}]
dtypes: [float32, bfloat16]
attrs: [{lr: 0.00005, beta: 0.8}]
variants: []
kernels:
  ok_two_reciprocal_roots: adafactor.py:ok_two_reciprocal_roots
  ok_sequential_sums: adafactor.py:ok_sequential_sums
  bug_squares_in_input_dtype: adafactor.py:bug_squares_in_input_dtype
  bug_truncates_parameter: adafactor.py:bug_truncates_parameter
