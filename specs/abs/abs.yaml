op: abs
description: A C++ kernel in the style of AscendC. The host computes a tiling and launches that many blocks.
golden: torch.abs
kernel: {c: "abs.cpp:launch<{dtype}>", args: "x, out, x.numel(), cores", flags: [-std=c++17]}
config: [{TILE: 256, cores: 8}, {TILE: 24, cores: 3}]
suites:
  # Every value is the same, so negation passes this suite, and so does a constant.
  original:
    inputs: {x: {values: -2.1}}
    shapes: [[32, 32]]
    variants: []
    tolerance: exact
  # Both signs, partial tiles, and fewer tiles than cores.
  thorough:
    shapes: [[32, 32], [1], [257], [37, 131]]
    dtypes: [float32, float64, int32, int8]
    variants: all
