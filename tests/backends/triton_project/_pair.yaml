inputs: [x, y]
shapes: [[37]]
dtypes: [bfloat16, float32]
variants: [nan]
