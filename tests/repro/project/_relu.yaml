op: relu
golden: torch.relu
shapes: [[37]]
variants: []
