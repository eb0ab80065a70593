# Kernels named ok* must pass and bug* must fail, with the same verdicts on the host and on the stand-in.
op: wide
golden: (x + 2**20) - 2**20
shapes: [[64], [400, 400]]
dtypes: [float32]
variants: []
tolerance: {rtol: 1e-6, atol: 1e-6}  # float32 would be off by 0.06
kernels: {ok: x.clone(), bug: x * 1.001}
---
op: names_the_device
golden: ops.py:cancels
shapes: [[64]]
dtypes: [float32]
variants: [grad]
tolerance: {rtol: 1e-6, atol: 1e-6}  # float32 would be off by 0.06
kernels: {ok: x.clone(), bug: x + 1}
---
op: memory
golden: 2 * x
shapes: [[3, 5]]
dtypes: [bfloat16]
variants: [nan, strided, empty, far]
kernels:
  ok: x + x
  ok_grows: {python: ops.py:grows, variants: []}
  bug_unwritten: {python: ops.py:leaves_last, variants: []}
  bug_mutates: {python: x.mul_(2), variants: []}
---
op: promises
golden: x.sum(-1)
shapes: [[8, 16]]
dtypes: [float32]
variants: []
properties: [deterministic, batch_invariant, capturable]
kernels: {ok: x.sum(-1)}
---
op: dropout
golden: F.dropout(x, 0.5)
random: true
shapes: [[16, 16]]
dtypes: [float32]
variants: []
kernels: {ok: {python: ops.py:dropout, args: "x, True"}, bug: {python: ops.py:dropout, args: "x, False"}}
---
op: gather
golden: {python: ops.py:gather, args: "x, at, True"}
inputs: {x: {shape: [N]}, at: {shape: [9], indices: N, pad: -1}}
shapes: [{N: 12}]
dtypes: [float32]
variants: [skewed]
kernels:
  ok: {python: ops.py:gather, args: "x, at, True"}
  bug: {python: ops.py:gather, args: "x, at, False"}
