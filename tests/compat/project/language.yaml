version: 1
op: sum
description: Ids with attrs, config and a suite
tags: [quick]
golden: {python: torch.sum, promote: true}
kernel: {python: "x.sum(dim, keepdim)", config: [{BLOCK: 64, WARPS: 2}], tolerance: {compute: tfloat32}}
shapes: [[3, 64 // itemsize]]
attrs: {dim: [-1, [0, 1]], keepdim: true}
variants: []
timeout: 60
---
op: max
golden: torch.max(x, -1)
kernel: torch.max(x, -1)
outputs:
  values: {tolerance: exact}
  indices: {check: "close(x.gather(-1, indices[..., None])[..., 0], golden.values)"}
shapes: [[3, 5], []]
where: x.ndim > 0
variants: ties
---
op: cast
golden: x.to(torch.float16)
kernel: {python: x.astype(np.float16), framework: numpy}
shapes: [[5]]
dtypes: [{x: float32, out: float16}]
tolerance: {float16: {ulp: 1, subnormals: exact, signed_zero: true}, default: {rtol: 1e-5, atol: 0}}
variants: []
---
extends: softmax
kernel: torch.softmax
suites:
  quick: {shapes: [[4, 9]], dtypes: half, variants: [], tolerance: torch}
  long: {shapes: [[64, 32768]], tags: manual}
---
op: in_place
golden: x.add_(y)
kernel: x.add_(y)
inputs: [x, y]
outputs: [x]
shapes: [{x: [2, 5], y: [5]}]
variants: []
---
op: rejects
kernel: x.view(2)
raises: RuntimeError
shapes: [[5]]
variants: []
---
op: abs
golden: 2 * x.abs()
kernels:
  vendor: {method: abs, times: 2}
  absent: {method: absent}
shapes: [[5]]
variants: []
