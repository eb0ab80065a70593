op: focal_loss
golden: focal_loss.py:golden
inputs:
  x: {values: {normal: [0, 3]}, domain: [-80, 80]}
  target: {dtype: int64, domain: [0, 1]}
shapes: [[12, 80]]
dtypes: [float32, float16]
attrs: {alpha: [0.25]}
variants: [all, grad, grad+values]
kernels:
  ok_one_exponential: focal_loss.py:ok_one_exponential
  ok_complement: focal_loss.py:ok_complement
  bug_log_of_complement: focal_loss.py:bug_log_of_complement
  bug_gradient_drops_log1p: focal_loss.py:bug_gradient_drops_log1p
