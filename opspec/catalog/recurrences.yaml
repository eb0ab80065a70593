# Finite values only: a chunk's masked product spreads a NaN to earlier tokens, which the recurrence does not.
# The limits keep the state and the output, which kernels round to 16 bits, within the range of float16.
op: gated_delta_rule
description: As gated_linear_attention with one gate for each head, but writing beta * (v - k @ state) for v
golden: opspec.catalog.recurrences:gated_delta_rule
inputs:
  q: {shape: [1, sum(LENS), H, K], domain: [-4, 4]}
  # Longer keys than unit ones would make the state grow without limit.
  k: {shape: q.shape, normalize: l2}
  v: {shape: [1, sum(LENS), H, V], domain: [-4, 4]}
  g: {shape: [1, sum(LENS), H], dtype: float32, values: {uniform: [-0.2, 0]}, domain: [-5, 0]}
  beta: {shape: g.shape, values: {uniform: [0, 1]}, domain: [0, 1]}
  initial_state: {shape: [len(LENS), H, K, V], dtype: float32, domain: [-4, 4]}
  cu_seqlens: {offsets: LENS, chunk: 64}
outputs: [out, final_state]
attrs: {scale: [0.2]}
shapes: [{LENS: [5, 1, 3], H: 2, K: 8, V: 20}, {LENS: [70, 9], H: 1, K: 32, V: 16}]
where: min(sum(LENS), H, K, V) > 0
dtypes: [floats]
variants: all
---
op: gated_linear_attention
extends: gated_delta_rule
description: state = state * exp(g) + k.T @ v and out = scale * q @ state, along each packed sequence
golden: opspec.catalog.recurrences:gated_linear_attention
inputs:
  k: {normalize: null, domain: [-4, 4]}
  g: {shape: q.shape}
  beta: null
---
op: causal_conv1d
description: A depthwise convolution of each packed sequence and the W - 1 tokens before it, and its last W - 1 tokens
golden: opspec.catalog.recurrences:causal_conv1d
inputs:
  x: {shape: [1, sum(LENS), D], domain: [-100, 100]}
  weight: {shape: [D, W], domain: [-100, 100]}
  bias: {shape: [D], domain: [-100, 100]}
  initial_state: {shape: [len(LENS), D, W - 1], domain: [-100, 100]}
  cu_seqlens: {offsets: LENS}
outputs: [out, final_state]
attrs: {activation: [silu]}
shapes: [{LENS: [7, 2, 4], D: 20, W: 4}, {LENS: [70, 9], D: 72, W: 3, activation: null}]
where: sum(LENS) > 0 and D > 0 and 2 <= W <= 4
dtypes: [floats]
variants: all
---
op: selective_scan
description: Mamba's scan, with its skip connection D and its gate z, and the last state
golden: opspec.catalog.recurrences:selective_scan
inputs:
  u: {shape: [BATCH, DIM, L], domain: [-4, 4]}
  # Without the softplus, a negative step would make the state grow without limit.
  delta: {shape: u.shape, values: {normal: [-2, 1]}, domain: [-30 * delta_softplus, 30]}
  A: {shape: [DIM, N], dtype: float32, values: {uniform: [-1, 0]}, domain: [-16, 0]}
  B: {shape: [BATCH, N, L], domain: [-4, 4]}
  C: {shape: B.shape, domain: [-4, 4]}
  D: {shape: [DIM], dtype: float32, domain: [-4, 4]}
  z: {shape: u.shape, domain: [-30, 30]}
  delta_bias: {shape: [DIM], dtype: float32, domain: [-4 * delta_softplus, 4]}
outputs: [out, last_state]
attrs: {delta_softplus: [true]}
shapes:
  - {BATCH: 2, DIM: 5, N: 4, L: 9}
  - {BATCH: 1, DIM: 20, N: 16, L: 70}
  - {BATCH: 1, DIM: 3, N: 4, L: 5, delta_softplus: false}
where: L > 0
dtypes: [floats]
variants: all
