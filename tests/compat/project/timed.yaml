op: abs
golden: torch.abs
kernels: {torch: torch.abs, vendor: {method: abs}}
shapes: [[5]]
variants: []
