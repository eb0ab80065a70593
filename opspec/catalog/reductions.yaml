op: _along_dim
inputs: [x]
attrs: {dim: [-1]}
shapes:
  - [3, 5, 37]
  - [2, 16411]
  - {x: [130, 33], dim: 0}
dtypes: [floats]
variants: all
---
op: _truth
extends: _along_dim
inputs: {x: {grad: false}}
shapes: [[64, 3], [16, 1027], {x: [130, 33], dim: 0}]
dtypes: [bool, int32, float32]
---
op: _spread
extends: _along_dim
where: x.ndim > 0 and x.size(dim) > 1
---
# A long product leaves the dtype's range, at a place that depends on the order. So rows are short, with values near 1.
op: _product
extends: _along_dim
inputs: {x: {values: {uniform: [0.7, 1.35]}}}
shapes: [[3, 5, 7], [4, 1027], {x: [130, 33], dim: 0}]
variants: [inf, nan, tiny, ties, layouts, edges]
---
op: sum
extends: _along_dim
description: The sum along dim; integers give int64
golden: torch.sum
dtypes: [floats, int32]
---
op: nansum
extends: _along_dim
description: The sum along dim, with NaN as 0
golden: torch.nansum
---
op: mean
extends: _along_dim
description: The mean along dim
golden: torch.mean
---
op: prod
extends: _product
description: The product along dim
# torch keeps a 16-bit product in 16 bits on the CPU.
golden: torch.prod(x.to(torch.promote_types(x.dtype, torch.float32)), dim).to(x.dtype)
---
op: amax
extends: _along_dim
description: The largest value along dim; NaN wins
golden: torch.amax
dtypes: [floats, int32]
---
op: amin
extends: _along_dim
description: The smallest value along dim; NaN wins
golden: torch.amin
dtypes: [floats, int32]
---
op: max
extends: _along_dim
description: The largest value along dim, and its first place
golden: torch.max
outputs: [values, indices]
---
op: min
extends: _along_dim
description: The smallest value along dim, and its first place
golden: torch.min
outputs: [values, indices]
---
op: argmax
extends: _along_dim
description: The first place of the largest value along dim; NaN wins
golden: torch.argmax
inputs: {x: {grad: false}}
---
op: argmin
extends: _along_dim
description: The first place of the smallest value along dim; NaN wins
golden: torch.argmin
inputs: {x: {grad: false}}
---
op: var
extends: _spread
description: The variance along dim, over n - 1
golden: torch.var
---
op: std
extends: _spread
description: The standard deviation along dim, over n - 1
golden: torch.std
---
op: logsumexp
extends: _along_dim
description: log(sum(exp(x))) along dim, without overflow on the way
golden: torch.logsumexp
---
op: vector_norm
extends: _along_dim
description: The Euclidean length along dim
golden: torch.linalg.vector_norm
---
op: all
extends: _truth
description: Whether every value along dim is nonzero
# About one zero in each row, so that both answers occur.
golden: torch.all
inputs: {x: {values: {python: "opspec.catalog.values:mostly_nonzero"}}}
---
op: any
extends: _truth
description: Whether some value along dim is nonzero
golden: torch.any
inputs: {x: {values: {python: "opspec.catalog.values:mostly_zero"}}}
---
op: count_nonzero
extends: _truth
description: How many values along dim are nonzero
golden: torch.count_nonzero
---
op: cumsum
extends: _along_dim
description: Running sums along dim; integers give int64
golden: torch.cumsum
dtypes: [floats, int32]
---
op: cumprod
extends: _product
description: Running products along dim
golden: torch.cumprod
---
op: logcumsumexp
extends: _along_dim
description: Running logsumexp along dim
golden: torch.logcumsumexp
shapes: [[3, 5, 37], [2, 2063], {x: [130, 33], dim: 0}]
---
op: cummax
extends: _along_dim
description: Running maxima along dim, and the last place of each
golden: torch.cummax
outputs: [values, indices]
---
op: cummin
extends: _along_dim
description: Running minima along dim, and the last place of each
golden: torch.cummin
outputs: [values, indices]
