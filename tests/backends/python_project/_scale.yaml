golden: x * factor
attrs: {factor: [3]}
shapes: [[4, 5]]
variants: []
