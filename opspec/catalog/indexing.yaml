# torch passes dim between two tensors, so here it is an input: a plain integer.
op: _indexed
inputs:
  x: {shape: [M, N]}
  dim: {shape: [], dtype: int64, values: {python: "AXIS"}}
  index: {shape: [K], dtype: int64, domain: [0, "(N if AXIS else M) - 1"]}
shapes: [{M: 9, N: 1027, K: 12, AXIS: 0}, {M: 5, N: 300, K: 130, AXIS: 1}]
where: M > 0 and N > 0
dtypes: [floats, int32]
variants: all
---
op: _indexed_by_element
extends: _indexed
inputs: {index: {shape: ["M if AXIS else K", "K if AXIS else N"]}}
---
op: _matrix
inputs: {x: {shape: [M, N]}}
shapes: [{M: 5, N: 7}, {M: 130, N: 67}]
dtypes: [floats, int32]
variants: all
---
op: index_select
extends: _indexed
description: The slices along dim that index names
golden: torch.index_select
---
op: index_add
extends: _indexed
description: x with the slices of source added at index; repeats add up
golden: torch.index_add
inputs: {source: {shape: ["M if AXIS else K", "K if AXIS else N"]}}
dtypes: [float32, int32] # atomic adds in a narrow dtype round at every step
---
op: gather
extends: _indexed_by_element
description: One value along dim for each element of index
golden: torch.gather
---
op: scatter
extends: _indexed_by_element
description: x with src written at index, which has no repeats
golden: torch.scatter
inputs:
  index: {values: {python: "opspec.catalog.values:no_repeats"}}
  src: {shape: ["M if AXIS else K", "K if AXIS else N"]}
shapes: [{M: 9, N: 1027, K: 5, AXIS: 0}, {M: 5, N: 300, K: 130, AXIS: 1}]
where: M > 0 and N > 0 and K <= (N if AXIS else M)
---
op: scatter_add
extends: _indexed_by_element
description: x with src added at index; repeats add up
golden: torch.scatter_add
inputs: {src: {shape: ["M if AXIS else K", "K if AXIS else N"]}}
dtypes: [float32, int32] # atomic adds in a narrow dtype round at every step
---
op: masked_fill
extends: _matrix
description: x with value where mask is set
golden: torch.masked_fill
inputs: {mask: {shape: [M, N], dtype: bool}}
attrs: {value: [-3]}
---
op: masked_select
extends: _matrix
description: The values where mask is set, in row-major order
golden: torch.masked_select
inputs: {mask: {shape: [M, N], dtype: bool}}
---
op: nonzero
extends: _matrix
description: The places of nonzero values, in row-major order
golden: torch.nonzero
inputs: {x: {grad: false}}
dtypes: [bool, float32, int32]
---
op: tril
extends: _matrix
description: Zeros above a diagonal
golden: torch.tril
attrs: {diagonal: [0, -2]}
---
op: triu
extends: _matrix
description: Zeros below a diagonal
golden: torch.triu
attrs: {diagonal: [0, 1]}
---
op: flip
extends: _matrix
description: The order along dims reversed
golden: torch.flip
attrs: {dims: [[1], [0, 1]]}
---
op: roll
extends: _matrix
description: Values moved along dims, wrapping round
golden: torch.roll
attrs: [{shifts: 3, dims: 1}, {shifts: -7, dims: 0}]
---
op: transpose
extends: _matrix
description: Two axes swapped
golden: torch.transpose
attrs: [{dim0: 0, dim1: 1}]
---
op: pad
extends: _matrix
description: A border of value, given from the last axis backwards
golden: torch.nn.functional.pad
attrs: [{pad: [1, 2, 3, 0], value: 2}]
---
op: embedding
description: The rows of weight that index names
golden: torch.nn.functional.embedding
inputs:
  index: {shape: [B, S], dtype: int64, domain: [0, V - 1]}
  weight: {shape: [V, D]}
shapes: [{B: 2, S: 37, V: 300, D: 20}, {B: 3, S: 4, V: 9, D: 2063}]
where: V > 0
dtypes: [floats]
variants: all
---
op: one_hot
description: A row of num_classes zeros for each index, with a 1 at that place
golden: torch.nn.functional.one_hot
inputs: {index: {domain: [0, num_classes - 1]}}
attrs: {num_classes: [3, 131]}
shapes: [[37], [5, 64]]
dtypes: [int64]
variants: all
---
op: bincount
description: How often each value occurs
golden: torch.bincount
inputs: {x: {shape: [N], domain: [0, minlength - 1]}}
attrs: {minlength: [5, 300]}
shapes: [{N: 37}, {N: 16411}]
dtypes: [int32, int64]
variants: all
