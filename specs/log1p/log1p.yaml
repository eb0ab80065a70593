op: log1p
description: Triton with libdevice. No atol, which would hide every error on small inputs.
golden: torch.log1p
kernels:
  triton: {triton: log1p.py:log1p, grid: PROGRAMS, args: "x, out, x.numel(), BLOCK, SUB_BLOCK"}
variants: [values]
suites:
  short:
    shapes:
      - {x: [1], PROGRAMS: 1, BLOCK: 8, SUB_BLOCK: 8}
      - {x: [3, 37], PROGRAMS: 2, BLOCK: 56, SUB_BLOCK: 16}
      - {x: [1000], PROGRAMS: 4, BLOCK: 256, SUB_BLOCK: 64}
      - {x: [2, 4096, 8], PROGRAMS: 2, BLOCK: 32768, SUB_BLOCK: 1024}
  corners:
    inputs:
      x: {values: [inf, -inf, nan, 0.0, -0.0, 1e-38, -1.0, 1.0]}
    shapes: [{x: [64], PROGRAMS: 1, BLOCK: 64, SUB_BLOCK: 32}]
    variants: []
  long:  # opspec bench specs/log1p --tag manual
    tags: [manual]
    variants: []
    inputs:
      x: {values: {uniform: [-0.9, 10]}}
    shapes:
      - {x: [128, 4096], PROGRAMS: 128, BLOCK: 4096, SUB_BLOCK: 1024}
      - {x: [1000, 1001], PROGRAMS: 245, BLOCK: 4096, SUB_BLOCK: 1024}
      - {x: [1024, 4096], PROGRAMS: 1024, BLOCK: 4096, SUB_BLOCK: 1024}
      - {x: [4096, 4096], PROGRAMS: 2048, BLOCK: 8192, SUB_BLOCK: 2048}
      - {x: [8, 2048, 4096], PROGRAMS: 8192, BLOCK: 8192, SUB_BLOCK: 2048}
      - {x: [32, 1024, 4099], PROGRAMS: 8198, BLOCK: 16384, SUB_BLOCK: 4096}
