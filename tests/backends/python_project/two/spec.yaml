op: siblings_two
golden: x + 2
shapes: [[5]]
variants: []
kernels:
  right: kernels.py:shift
  right_lazily: kernels.py:shift_lazily
  right_as_module: kernels:shift
  right_in_package: pkg/inner.py:shift
