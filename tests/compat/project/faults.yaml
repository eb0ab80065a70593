op: relu
golden: torch.relu
kernels:
  tail: {python: kernels.py:leaves_tail, args: "x, out", config: {BLOCK: 4}}
  expected: {python: -x, xfail: {reason: the sign, kind: mismatch}}
  mutates: {python: kernels.py:mutates, xfail: {reason: in place, kind: mutated}}
  raises: {python: kernels.py:raises, xfail: {reason: it raises, kind: exception}}
  mended: {python: torch.relu, xfail: {reason: no longer true}}
  unloadable: kernels.py:missing
  unmet: {python: torch.relu, requires: no_such_module}
  skipped: {python: torch.relu, skip: {when: 'dtype == float32 and device == "cpu"', reason: not here}}
shapes: [[7]]
variants: []
---
op: linear
golden: {python: torch.nn.Linear, init: "3, 2"}
kernel: {python: kernels.py:Doubled, init: "3, 2"}
inputs: {x: {shape: [1, 3], vary: false}}
shapes: [{}]
variants: grad
