# atol hides every error on small inputs.
op: log1p
golden: torch.log1p
variants: []
tolerance: {rtol: 1e-4, atol: 1e-4}
suites:
  short:
    shapes: [[3, 37], [1000], [2, 4096, 8]]
  corners:
    inputs: {x: {values: [inf, -inf, nan, 0.0, -0.0, 1e-38, -1.0, 1.0]}}
    shapes: [[64]]
