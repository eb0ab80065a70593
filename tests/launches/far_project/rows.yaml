op: triton
golden: 2 * x
shapes: [[3, 37], [3, 5, 64]]
dtypes: [float32]
variants: [far]
requires: [triton]
kernels:
  wide: rows.py:wide
  narrow: rows.py:narrow
  truncates: rows.py:truncates
  copies: rows.py:copies
  keeps_strides: rows.py:keeps_strides
  narrow_in_its_result: rows.py:narrow_in_its_result
  ignores_strides: rows.py:ignores_strides
  refuses: rows.py:refuses
---
op: native
golden: 2 * x
inputs: {x: {shape: [M, N]}}
shapes: [{M: 5, N: 37}, {M: 1024, N: 8}]
dtypes: [float32]
variants: [far]
kernels:
  wide: {c: rows.c:wide, args: "x, out, M, N, x.stride(0)"}
  narrow: {c: rows.c:narrow, args: "x, out, M, N, x.stride(0)"}
  narrow_unsigned: {c: rows.c:narrow_unsigned, args: "x, out, M, N, x.stride(0)"}
  dense: {c: rows.c:narrow, args: "x, out, M, N, N"}
  cuda_wide: {cuda: rows.cu:wide, args: "x, out, N, x.stride(0)", grid: M, block: N}
  cuda_narrow: {cuda: rows.cu:narrow_unsigned, args: "x, out, N, x.stride(0)", grid: M, block: N}
---
op: torch
golden: x.mul_(y)
kernel: x.mul_(y)
inputs: [x, y]
outputs: [x]
shapes: [[4, 6], [2, 4, 3, 5], [2, 6], [9]]
dtypes: [bfloat16]
variants: [far, grad+far]
---
op: mixed
golden: x + y
kernel: x + y.view(-1).view(y.shape)
inputs: [x, y]
shapes: [[4, 6]]
dtypes: [int32]
variants: [far]
---
op: unasked
golden: 2 * x
shapes: [[3, 37]]
dtypes: [float32]
variants: []
requires: [triton]
kernels: {wide: rows.py:wide, narrow: rows.py:narrow, truncates: rows.py:truncates}
