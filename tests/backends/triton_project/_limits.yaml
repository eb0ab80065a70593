# What only a GPU can show.
op: illegal
golden: x
inputs: {x: {shape: [n]}}
shapes: [{n: 37}, {n: 38}]
variants: []
kernels:
  illegal: {triton: launches.py:far_store, grid: 1}
  next: {triton: launches.py:copy, grid: 1, config: {BLOCK: [64]}}
---
op: limits
golden: x
shapes: [[16384]]
dtypes: [float16]
variants: [huge]
kernels:
  narrow: {triton: launches.py:long_copy, grid: "cdiv(x.numel(), 4096)", args: "x, out, x.numel(), False"}
  wide: {triton: launches.py:long_copy, grid: "cdiv(x.numel(), 4096)", args: "x, out, x.numel(), True"}
  greedy: {triton: launches.py:greedy, grid: 1, args: "x, out, 0", config: {num_stages: [12]}, variants: []}
