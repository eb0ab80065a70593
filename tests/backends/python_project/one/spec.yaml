op: siblings_one
golden: x + 1
shapes: [[5]]
variants: []
kernels:
  right: kernels.py:shift
  right_lazily: kernels.py:shift_lazily
  right_as_module: kernels:shift
  right_named_like_stdlib: select.py:shift
  wrong: ../two/kernels.py:shift_lazily
