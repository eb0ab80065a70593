op: add
golden: x + y
inputs: [x, y]
shapes: [[37]]
dtypes: [bfloat16, float16]
variants: [nan, inf]
tolerance: exact
kernels:
  right: {triton: language.py:add, grid: 1, args: "x, y, out, x.numel()"}
  wrong: {triton: language.py:product, grid: 1, args: "x, y, out, x.numel()"}
---
op: product
extends: _pair.yaml
golden: -x * y
kernels:
  right: {triton: language.py:product, grid: 1, args: "x, y, out, x.numel()"}
---
op: less
extends: _pair.yaml
golden: x < y
kernels:
  right: {triton: language.py:less, grid: 1, args: "x, y, out, x.numel()"}
---
op: maximum
extends: _pair.yaml
golden: torch.maximum
kernels:
  right: {triton: language.py:maximum, grid: 1, args: "x, y, out, x.numel()"}
  drops_nan: {triton: language.py:plain_maximum, grid: 1, args: "x, y, out, x.numel()"}
---
op: clamp
golden: x.clamp(-0.5, 0.5)
shapes: [[37]]
dtypes: [float32, bfloat16]
variants: [nan]
kernels:
  right: {triton: language.py:clamp, grid: 1, args: "x, out, x.numel(), True"}
  drops_nan: {triton: language.py:clamp, grid: 1, args: "x, out, x.numel(), False"}
---
op: cast
golden: x.to(to)
attrs: {to: [torch.bfloat16, torch.float16, torch.float8_e4m3fn, torch.float8_e5m2]}
shapes: [[1000]]
variants: []
tolerance: exact
kernels:
  right: {triton: language.py:cast, grid: 1, args: "x, out, x.numel(), 'rtne'"}
  truncates:
    triton: language.py:cast
    grid: 1
    args: x, out, x.numel(), 'rtz'
    skip: [{when: 'device != "cpu" and to not in (bfloat16, float16)', reason: no such instruction for float8}]
---
op: scale
golden: x * factor
attrs: {factor: [1e-9]}
inputs: {x: {values: {uniform: [1000, 60000]}}}
shapes: [[37]]
dtypes: [float16]
variants: []
kernels:
  right: {triton: language.py:scale, grid: 1, args: "x, out, x.numel()"}
---
op: libdevice
golden: torch.tanh(x) * torch.erfc(x) * torch.rsqrt(1 + x**2)
shapes: [[37]]
variants: []
kernels:
  right: {triton: language.py:special, grid: 1, args: "x, out, x.numel()"}
---
op: beyond_the_interpreter
golden: x
shapes: [[37]]
variants: []
kernels:
  bessel: {triton: language.py:bessel, grid: 1, args: "x, out, x.numel()"}
  assembly: {triton: language.py:assembly, grid: 1, args: "x, out, x.numel()"}
---
op: syntax
extends: _rows.yaml
golden: x
kernels:
  right: {triton: language.py:copy_rows, grid: 1}
---
op: sum
extends: _rows.yaml
golden: x.sum(1)
inputs: {x: {values: {python: "torch.randint(-3, 4, (M, N)).to(dtype)"}}}  # so that bfloat16 adds exactly
kernels:
  right: {triton: language.py:row_sum, grid: 1, args: "x, out, M, N, 0"}
  no_other: {triton: language.py:row_sum, grid: 1, args: "x, out, M, N, None"}
---
op: max
extends: _rows.yaml
golden: x.amax(1)
kernels:
  right: {triton: language.py:row_max, grid: 1, args: "x, out, M, N, -inf"}
  right_by_branch: {triton: language.py:row_max_by_branch, grid: 1}
  no_other: {triton: language.py:row_max, grid: 1, args: "x, out, M, N, None"}
---
op: argmax
extends: _rows.yaml
golden: x.argmax(1)
kernels:
  right: {triton: language.py:row_argmax, grid: 1}
---
op: cumsum
extends: _rows.yaml
golden: x.flip(1).cumsum(1).flip(1) if REVERSE else x.cumsum(1)
attrs: {REVERSE: [true, false]}
kernels:
  right: {triton: language.py:row_cumsum, grid: 1}
---
op: dot
golden: x @ y
inputs: [x, y]
shapes: [[32, 32]]
dtypes: [bfloat16, float16]
variants: []
kernels:
  right: {triton: language.py:dot, grid: 1}
---
op: atomics
golden: x + x
shapes: [[37]]
dtypes: [floats]
variants: []
kernels:
  right: {triton: language.py:twice_by_atomics, grid: 1, args: "x, out, x.numel()"}
---
op: as_golden
extends: _pair.yaml
golden: {triton: language.py:add, grid: 1, args: "x, y, out, x.numel()"}
variants: []
kernels: {right: x + y, wrong: x - y}
