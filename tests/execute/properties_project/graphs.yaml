op: normalise
golden: x / x.sum()
inputs: {x: {values: {uniform: [1, 9]}}}
shapes: [[300]]
variants: []
properties: capturable
kernels:
  torch: x / x.sum()
  triton: graphs.py:normalise
  joined: graphs.py:joins_its_stream
  reads: graphs.py:reads_on_the_host
  after_a_failure: graphs.py:normalise
  frozen: graphs.py:freezes_a_scalar
  uncleared: graphs.py:clears_outside_the_graph
  form: {triton: graphs.py:divide, grid: 5, args: "x, x.sum(), out, 300, 64"}
---
op: total
golden: x.sum()
inputs: {x: {values: {uniform: [1, 9]}}}
shapes: [[262144]]
variants: []
properties: [capturable, deterministic]
kernels:
  torch: x.sum()
  atomic: {triton: graphs.py:add_to_total, grid: 4096, args: "x, out.zero_(), x.numel(), 64"}
---
op: increment
golden: x + 1
outputs: [x]
shapes: [[300]]
variants: []
properties: capturable
kernel: x.add_(1)
---
op: linear
golden: {python: torch.nn.Linear, init: "16, 8"}
shapes: [[4, 16]]
variants: []
properties: capturable
kernel: {python: torch.nn.Linear, init: "16, 8"}
