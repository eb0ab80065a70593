op: tail
golden: torch.relu
kernel: kernels.py:tail
shapes: [[37], [100], [256], [781], [1000], [1024], [33, 100], [5, 7, 9], [4, 256], [300]]
dtypes: [floats, float64, int32]
config: {BLOCK: [32, 64, 256]}
variants: []
---
extends: _relu.yaml
shapes: [[40, 50]]
kernels:
  loses_nan: {python: kernels.py:loses_nan, variants: [nan], dtypes: [bfloat16]}
  crashes: kernels.py:crashes
  raises: kernels.py:raises
  mutates: kernels.py:mutates
  narrows: kernels.py:narrows
  overruns: kernels.py:overruns
  ignores_strides: {python: kernels.py:ignores_strides, variants: [transposed]}
  caches: kernels.py:caches
  shares_a_buffer: kernels.py:shares_a_buffer
  right: torch.relu
  expression: "F.relu(x) if dtype == 'fp32' and __import__('os').getenv('MENDED') else -F.relu(x)"
  numpy: {python: kernels.py:in_numpy, framework: numpy}
  jit: {python: kernels.py:scripted, compile: jit}
  triton: {triton: blocks.py:relu, grid: "cdiv(n, BLOCK)", args: "x, out, x.numel(), dtype", config: {BLOCK: [256]}}
  c: {c: native.c:relu, args: "x, out, x.numel()"}
  peeks: {c: native.c:peeks, args: "x, out, x.numel()"}
  cpp: {c: "native.cpp:relu<{dtype}>", args: "x, out, int32(x.numel()), 0, 1.0", config: {WRONG: [-1]}}
---
{extends: _relu.yaml, op: rare, kernel: kernels.py:rare, shapes: [[200, 300]]}
---
# No run of its values can be made equal, and its size is fixed.
{extends: _relu.yaml, op: distinct, golden: x + 0, kernel: "x[len(x.unique()) == 100 :]", shapes: [{N: 1}], inputs: {x: {shape: [100]}}}
---
{extends: _relu.yaml, op: hangs, kernel: kernels.py:hangs, timeout: 0.5}
---
{extends: _relu.yaml, op: "../a b\nimport os", golden: x.clone(), kernel: {command: [sh, copy.sh, "{x}", "{out}", "{x.numel()}"]}}
---
{extends: _relu.yaml, op: gelu, golden: F.gelu, kernel: kernels.py:fast_gelu, shapes: [[3000]]}
---
{extends: _relu.yaml, op: scale, golden: x * scale, kernel: kernels.py:keeps_scale, attrs: {scale: [2, 3]}}
---
{extends: _relu.yaml, op: accepts, kernel: kernels.py:accepts, raises: ValueError}
---
{extends: _relu.yaml, op: add_, golden: x + y, kernel: kernels.py:add_in_place, inputs: [x, y], outputs: [x]}
---
op: gather
golden: kernels.py:gather_golden
kernel: kernels.py:gather
inputs:
  table: {shape: [M], domain: [5, 9]}
  index: {shape: [K], dtype: int64, domain: [1, M - 1]}
  scale: {shape: [K], nonzero: true}
  fixed: {shape: [K], values: 2.5, vary: false}
  twice: {shape: [3], values: {python: "torch.cat([table[:1], table[:2]]) * 2"}}
shapes: [{M: 96, K: 48}]
where: K % 4 == 0 and M % 3 == 0
variants: []
---
op: mixed
golden: kernels.py:mixed
kernel: kernels.py:mixed_wrong
inputs:
  a: {dtype: bfloat16}
  b: {dtype: float8_e4m3fn}
  c: {dtype: complex64, values: {python: "torch.cat([c, c], 1)[:, 1::2]"}}
  parts: {values: {python: "[parts, parts + 1]"}}
  number: {values: {python: "2.5"}}
  nothing: {values: {python: "None"}}
  views: {values: {python: "torch.cat([views, 2 * views]).chunk(2)"}}
shapes: [[3, 4]]
variants: []
---
op: linear
golden: {python: torch.nn.Linear, init: "K, 3"}
kernel: {python: kernels.py:Linear, init: "K, 3"}
inputs: {x: {shape: [M, K]}}
shapes: [{M: 9, K: 16}]
variants: [grad]
---
op: max
golden: x.max(-1)
kernel: kernels.py:top
outputs: {values: {}, indices: {check: "close(x.gather(-1, indices[..., None])[..., 0], golden.values)"}}
shapes: [[6, 20]]
variants: []
