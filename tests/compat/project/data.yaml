op: variants
golden: x.clone()
kernel: {python: kernels.py:noted, args: "variant, x, y"}
inputs: {x: {}, y: {grad: false}}
suites:
  all: {shapes: [[2, 3, 2, 3]], variants: [all, grad]}
  bfloat16: {shapes: [[3, 7]], dtypes: bf16}
  int32: {shapes: [[3, 7]], dtypes: int32}
  others: {shapes: [[7]], dtypes: [float64, float16, float8_e4m3fn, complex64, uint8, int64, bool], variants: special}
---
op: settings
golden: x.clone()
kernel: {python: kernels.py:noted, args: "variant, x, normal, uniform, listed, index, computed"}
inputs:
  x: {shape: [M, N], domain: [0, inf], nonzero: true}
  normal: {shape: [N], values: {normal: [3, 0.5]}}
  uniform: {shape: [N], values: {uniform: [-1, 1]}, vary: false}
  listed: {shape: [N], values: [0.5, 2], scratch: true}
  index: {shape: [M], dtype: int64, domain: [0, N - 1]}
  _hidden: {shape: [N]}
  computed: {shape: [N], values: {python: "_hidden + torch.rand(N)"}}
shapes: {M: 3, N: 2 * M + 1}
attrs: {limit: [1.5]}
variants: [values, tail]
