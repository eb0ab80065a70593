op: _gated
inputs:
  gate: {shape: [M, N], values: {normal: [0, 3]}}
  up: {shape: [M, N]}
shapes: [{M: 37, N: 20}, {M: 4, N: 1024}, {M: 2, N: 4099}]
dtypes: [floats]
variants: all
---
op: _rotary
inputs:
  x: {shape: [B, H, S, 2 * P]}
  _angles: {shape: [S, P], dtype: float32, values: {uniform: [-3.14, 3.14]}, vary: false, grad: false}
  cos: {shape: [S, P], values: {python: "_angles.cos().to(dtype)"}, grad: false}
  sin: {shape: [S, P], values: {python: "_angles.sin().to(dtype)"}, grad: false}
shapes: [{B: 2, H: 3, S: 7, P: 10}, {B: 1, H: 2, S: 67, P: 32}]
dtypes: [floats]
variants: all
---
# Finite values only: a fused kernel never reads a masked key, while the plain formula spreads its NaN.
op: _attention
inputs:
  query: {shape: [B, H, L, D], domain: [-100, 100]}
  key: {shape: [B, H, S, D], domain: [-100, 100]}
  value: {shape: [B, H, S, D], domain: [-1e4, 1e4]}
attrs: {is_causal: [false]}
shapes:
  - {B: 2, H: 2, L: 7, S: 19, D: 16}
  - {B: 1, H: 2, L: 67, S: 67, D: 64, is_causal: true}
  - {B: 1, H: 1, L: 1, S: 1027, D: 32}
where: S > 0 and D > 0 and H > 0
dtypes: [floats]
variants: all
---
op: swiglu
extends: _gated
description: silu(gate) * up
golden: F.silu(gate) * up
---
op: geglu
extends: _gated
description: gelu_tanh(gate) * up
golden: F.gelu(gate, approximate="tanh") * up
---
op: rotary_embedding
extends: _rotary
description: Rotary positions, pairing each head's two halves as GPT-NeoX and Llama do
golden: opspec.catalog.goldens:rotate_halves
---
op: rotary_embedding_interleaved
extends: _rotary
description: Rotary positions, pairing neighbours as GPT-J does
golden: opspec.catalog.goldens:rotate_neighbours
---
op: scaled_dot_product_attention
extends: _attention
description: softmax(query @ key.T / sqrt(D)) @ value, with and without a causal mask
golden: torch.nn.functional.scaled_dot_product_attention
---
op: grouped_query_attention
extends: _attention
description: Attention in which each group of query heads shares a key and value head
golden: torch.nn.functional.scaled_dot_product_attention
inputs: {query: {shape: [B, G * H, L, D]}}
attrs: {is_causal: [false], enable_gqa: [true]}
shapes:
  - {B: 2, G: 3, H: 2, L: 35, S: 35, D: 16, is_causal: true}
  - {B: 1, G: 4, H: 2, L: 1, S: 259, D: 32}
where: S > 0 and D > 0 and H > 0 and G > 0
---
op: masked_attention
extends: _attention
description: Attention over the keys that a boolean mask keeps, at least one for each query
golden: torch.nn.functional.scaled_dot_product_attention
inputs:
  attn_mask:
    shape: [L, S]
    dtype: bool
    values: {python: "opspec.catalog.values:last_key_kept"}
attrs: null
shapes: [{B: 2, H: 2, L: 7, S: 19, D: 16}, {B: 1, H: 2, L: 35, S: 131, D: 64}]
---
op: apply_rotary_pos_emb
description: Rotary positions for q and k at once, from tables whose halves repeat, as Transformers has it
golden: opspec.catalog.goldens:rotate_query_and_key
inputs:
  q: {shape: [B, H, S, 2 * P]}
  k: {shape: [B, G, S, 2 * P]}
  _angles: {shape: [1, S, P], dtype: float32, values: {uniform: [-3.14, 3.14]}, vary: false, grad: false}
  cos: {shape: [1, S, 2 * P], values: {python: "_angles.cos().repeat(1, 1, 2).to(dtype)"}, grad: false}
  sin: {shape: [1, S, 2 * P], values: {python: "_angles.sin().repeat(1, 1, 2).to(dtype)"}, grad: false}
outputs: [q_out, k_out]
shapes: [{B: 2, H: 6, G: 3, S: 7, P: 10}, {B: 1, H: 4, G: 1, S: 35, P: 32}]
dtypes: [floats]
variants: all
---
op: add_rms_norm
description: rms_norm of x + residual, and that sum
golden: opspec.catalog.goldens:add_rms_norm
inputs:
  x: {shape: [M, N]}
  residual: {shape: [M, N]}
  weight: {shape: [N]}
outputs: [out, total]
attrs: {eps: [1e-6]}
shapes: [{M: 37, N: 20}, {M: 2, N: 4099}]
dtypes: [floats]
variants: all
