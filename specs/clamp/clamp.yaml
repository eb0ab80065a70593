op: clamp
description: One Triton program clamps a vector that fits its block.
golden: torch.clamp(x, low, high)
kernels:
  triton: {triton: clamp.py:clamp, grid: 1, args: "x, out, x.numel(), low, high", config: {debug: [true]}}
inputs:
  x: {values: {normal: [0, 10]}}  # a third lies beyond the limits; with the default spread of 1, a copy would pass
attrs: {low: [-10.0], high: [10.0]}
shapes:
  - {x: [3], BLOCK: 32}
  - {x: [32 // itemsize], BLOCK: 32}
  - {x: [37], BLOCK: 64}
  - {x: [256 // itemsize], BLOCK: 256}
  - {x: [781], BLOCK: 1024}
dtypes: [floats]
variants: [values]
