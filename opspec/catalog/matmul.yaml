op: _product_of_matrices
inputs:
  x: {shape: [M, K]}
  y: {shape: [K, N]}
shapes: [{M: 5, K: 7, N: 3}, {M: 130, K: 64, N: 67}, {M: 3, K: 4099, N: 4}]
dtypes: [floats]
variants: all
---
op: mm
extends: _product_of_matrices
description: The product of two matrices
golden: torch.mm
---
op: matmul
extends: mm
golden: torch.matmul
---
op: bmm
extends: _product_of_matrices
description: A batch of matrix products
golden: torch.bmm
inputs:
  x: {shape: [B, M, K]}
  y: {shape: [B, K, N]}
shapes: [{B: 3, M: 5, K: 7, N: 3}, {B: 2, M: 66, K: 32, N: 35}, {B: 2, M: 3, K: 2063, N: 4}]
---
op: mv
extends: _product_of_matrices
description: A matrix times a vector
golden: torch.mv
inputs: {y: {shape: [K]}}
shapes: [{M: 130, K: 37}, {M: 3, K: 8209}]
---
op: dot
extends: _product_of_matrices
description: The inner product of two vectors
golden: torch.dot
inputs: {x: {shape: [K]}, y: {shape: [K]}}
shapes: [{K: 37}, {K: 1024}, {K: 16411}]
---
op: outer
extends: _product_of_matrices
description: The outer product of two vectors
golden: torch.outer
inputs: {x: {shape: [M]}, y: {shape: [N]}}
shapes: [{M: 5, N: 3}, {M: 130, N: 67}]
---
op: addmm
description: beta * bias + alpha * (x @ y)
golden: torch.addmm
inputs:
  bias: {shape: [M, N]}
  x: {shape: [M, K]}
  y: {shape: [K, N]}
attrs: [{beta: 0.5, alpha: 2.0}]
shapes: [{M: 5, K: 7, N: 3}, {M: 130, K: 64, N: 67}, {M: 3, K: 4099, N: 4}]
dtypes: [floats]
variants: all
---
op: linear
description: x @ weight.T + bias
golden: torch.nn.functional.linear
inputs:
  x: {shape: [M, K]}
  weight: {shape: [N, K]}
  bias: {shape: [N]}
shapes: [{M: 5, K: 7, N: 3}, {M: 130, K: 64, N: 67}, {M: 3, K: 4099, N: 4}]
dtypes: [floats]
variants: all
