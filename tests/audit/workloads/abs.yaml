# Every value is the same.
op: abs
golden: torch.abs
inputs: {x: {values: -2.1}}
shapes: [[32, 32]]
variants: []
tolerance: exact
