op: vendor_golden
golden: torch.ops.npu.twice(x)
shapes: [[5]]
dtypes: [float32]
variants: []
requires: [npu]
kernels: {ok: 2 * x, bug: 3 * x, bug_overruns: ops.py:overruns}
---
op: golden_stays
golden: {python: "x * (2 if x.is_npu else 0)", promote: false}
shapes: [[5], [400, 400]]
dtypes: [float32]
variants: []
requires: [npu]
kernels: {ok: 2 * x, bug: 0 * x}
---
op: shared
golden: 2 * x
shapes: [[1], [2], [3], [4]]
dtypes: [float32]
variants: []
kernels: {ok: ops.py:tells_its_device}
---
op: toolchains
golden: 2 * x
shapes: [[5]]
dtypes: [float32]
variants: []
kernels:
  numpy: {python: 2 * x, framework: numpy}
  triton: {triton: "rows.py:twice", args: "x, out, x.numel()", grid: 1}
---
op: triton_golden
golden: ops.py:begins_a_launch
shapes: [[5]]
dtypes: [float32]
variants: []
requires: [triton]
kernel: x
