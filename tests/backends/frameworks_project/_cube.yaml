golden: x * x * x
shapes: [[4, 5]]
variants: []
