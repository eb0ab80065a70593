# Normal values never reach the limits, and none is NaN.
op: clamp
golden: torch.clamp(x, -10, 10)
shapes:
  - {x: [3], BLOCK: 32}
  - {x: [32 // itemsize], BLOCK: 32}
  - {x: [37], BLOCK: 64}
  - {x: [256 // itemsize], BLOCK: 256}
  - {x: [781], BLOCK: 1024}
dtypes: [floats]
variants: []
