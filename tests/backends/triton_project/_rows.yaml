inputs: {x: {shape: [M, N]}}
shapes: [{M: 5, N: 37}]
dtypes: [float32, bfloat16]
variants: []
