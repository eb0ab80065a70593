op: relu
description: A PyPTO kernel. Without an NPU, PyPTO's verifier computes it on the CPU.
golden: torch.relu
kernel: {pypto: relu.py:relu, args: "(view, tile), x, out"}
config: [{view: [16, 16], tile: [8, 8]}]
suites:
  # No input is negative, so a copy passes this suite.
  original:
    inputs: {x: {values: {uniform: [0, 100]}}}
    shapes: [[32, 32]]
    variants: []
    tolerance: {rtol: 3e-3, atol: 3e-3}
  # Both signs, and sizes that end in a partial view.
  thorough:
    shapes: [[32, 32], [40, 40], [7, 50]]
    dtypes: [float32, float16]
