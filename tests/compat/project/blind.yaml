op: clamp
golden: torch.clamp(x, -10, 10)
shapes: [[37]]
variants: []
