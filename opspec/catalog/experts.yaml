op: moe_topk_softmax
description: The topk most probable experts of each token, the most probable first, and their float32 weights
golden: opspec.catalog.experts:moe_topk_softmax
inputs:
  gating_output: {shape: [T, E], finite: true, grad: false}
outputs:
  topk_weights: {}
  # Any of several experts is right if float32 cannot tell their probabilities apart.
  topk_ids:
    check:
      - "close(*(gating_output.float().softmax(-1).gather(-1, ids.long()) for ids in (topk_ids, golden.topk_ids)))"
      - "topk_ids.sort(-1).values.diff() > 0"
attrs: [{topk: 2, renormalize: true}]
shapes: [{T: 37, E: 8}, {T: 5, E: 160, topk: 6, renormalize: false}]
where: E >= topk
dtypes: [floats]
variants: all
---
# The limits keep the products, which kernels store in 16 bits, within the range of float16.
op: fused_moe
description: Each token through its experts, w2 @ swiglu(w1 @ x), summed with their weights
golden: opspec.catalog.experts:fused_moe
inputs:
  hidden_states: {shape: [T, D], domain: [-4, 4]}
  w1: {shape: [E, 2 * N, D], values: {normal: [0, 0.1]}, domain: [-0.25, 0.25]}
  w2: {shape: [E, D, N], values: {normal: [0, 0.1]}, domain: [-0.25, 0.25]}
  topk_weights: {shape: [T, TOP], dtype: float32, domain: [0, 1]}
  topk_ids: {shape: [T, TOP], indices: E, distinct: row}
shapes: [{T: 5, D: 20, N: 8, E: 4, TOP: 2}, {T: 67, D: 64, N: 40, E: 6, TOP: 3}]
where: TOP > 0
dtypes: [floats]
variants: all
---
op: grouped_mm
description: Each group of rows times its own matrix, where offs holds the end of each group
golden: opspec.catalog.experts:grouped_mm
inputs:
  mat_a: {shape: [sum(ROWS), K]}
  mat_b: {shape: [len(ROWS), K, N]}
  offs: {ends: ROWS}
shapes: [{ROWS: [3, 1, 5], K: 24, N: 8}, {ROWS: [70, 0, 17, 2], K: 264, N: 40}]
where: len(ROWS) > 0
dtypes: [floats]
variants: all
