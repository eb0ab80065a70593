# Finite values only: a fused kernel never reads a masked key, while the plain formula spreads its NaN.
op: _paged
inputs:
  query: {shape: [len(LENS), G * H, D], domain: [-100, 100], grad: false}
  key_cache: {shape: [block_table.numel() + 3, PAGE, H, D], paged: block_table, domain: [-100, 100], grad: false}
  value_cache: {shape: key_cache.shape, paged: block_table, domain: [-100, 100], grad: false}
  block_table: {pages: LENS, page_size: PAGE, shared: true}
  seq_lens: {lengths: LENS}
where: min(LENS) > 0 and min(G, H, D) > 0 and PAGE % 16 == 0 and D % 8 == 0
dtypes: [floats]
variants: all
---
op: paged_attention
extends: _paged
description: One query for each sequence, over the keys and values that a block table finds in a cache
golden: opspec.catalog.attention:paged_attention
attrs: [{scale: 0.2, softcap: 0.0, window_size: [-1, -1]}]
shapes:
  - {LENS: [37, 5, 16], PAGE: 16, G: 2, H: 2, D: 16}
  - {LENS: [290, 1], PAGE: 32, G: 3, H: 1, D: 40, softcap: 2.0}
  - {LENS: [70, 9], PAGE: 16, G: 1, H: 2, D: 16, window_size: [20, 0]}
  - {LENS: [18, 3], PAGE: 16, G: 1, H: 1, D: 16, window_size: [0, 0], softcap: 2.0}
---
op: paged_varlen_attention
extends: _paged
description: Causal attention of each sequence's last few tokens over a paged cache, as in a chunked prefill
golden: opspec.catalog.attention:paged_varlen_attention
inputs:
  query: {shape: [sum(Q), G * H, D]}
  cu_seqlens_q: {offsets: Q}
attrs: [{scale: 0.2, causal: true, softcap: 0.0, window_size: [-1, -1]}]
shapes:
  - {Q: [1, 5, 18], LENS: [37, 5, 20], PAGE: 16, G: 2, H: 2, D: 16}
  - {Q: [67, 1], LENS: [100, 40], PAGE: 32, G: 3, H: 1, D: 40, softcap: 2.0}
  - {Q: [19, 2], LENS: [70, 9], PAGE: 16, G: 1, H: 2, D: 16, window_size: [20, 0]}
where: min(LENS) > 0 and min(sum(Q), G, H, D) > 0 and PAGE % 16 == 0 and D % 8 == 0
---
op: varlen_attention
description: Attention within each of several packed sequences, and the log-sum-exp of its scores
golden: opspec.catalog.attention:varlen_attention
inputs:
  q: {shape: [sum(Q), G * H, D], domain: [-100, 100]}
  k: {shape: [sum(KV), H, D], domain: [-100, 100]}
  v: {shape: k.shape, domain: [-100, 100]}
  cu_seqlens_q: {offsets: Q}
  cu_seqlens_k: {offsets: KV}
  max_seqlen_q: {number: int, values: max(Q)}
  max_seqlen_k: {number: int, values: max(KV)}
outputs:
  out: {}
  # For a query that sees no key, some kernels give -inf and some +inf.
  lse: {defined: golden.lse > -inf}
attrs: [{softmax_scale: 0.2, causal: true, window_size: [-1, -1], softcap: 0.0}]
shapes:
  - {Q: [3, 1, 18], KV: [7, 20, 18], G: 2, H: 2, D: 16}
  - {Q: [70, 9], KV: [70, 9], G: 1, H: 1, D: 40, causal: false, window_size: [20, 3]}
  - {Q: [19, 2], KV: [12, 67], G: 3, H: 1, D: 16, softcap: 2.0, window_size: [40, 0]}
  - {Q: [5, 21], KV: [33, 4], G: 1, H: 2, D: 16, causal: false}
where: min(sum(Q), sum(KV), G, H, D) > 0 and D % 8 == 0
dtypes: [floats]
variants: all
---
op: mla_decode
description: Latent attention over one paged cache, whose first head_dim_v features are the values, and the log-sum-exp
golden: opspec.catalog.attention:mla_decode
inputs:
  q: {shape: [len(LENS), S, H, head_dim_v + R], domain: [-100, 100], grad: false}
  k_cache: {shape: [block_table.numel() + 3, PAGE, 1, head_dim_v + R], paged: block_table, domain: [-100, 100], grad: false}
  block_table: {pages: LENS, page_size: PAGE, shared: true}
  cache_seqlens: {lengths: LENS}
outputs: [out, lse]
attrs: [{head_dim_v: 32, softmax_scale: 0.2, causal: true}]
shapes:
  - {LENS: [37, 5, 16], PAGE: 16, S: 1, H: 3, R: 16}
  - {LENS: [70, 3], PAGE: 64, S: 2, H: 4, R: 64, head_dim_v: 512, softmax_scale: 0.07}
where: min(LENS) >= S > 0 and H > 0 and PAGE % 16 == 0 and R in (16, 64)
dtypes: [floats]
variants: all
---
op: merge_attention_states
description: Attention over two sets of keys, from each set's output and log-sum-exp; a prefix may be empty
golden: opspec.catalog.attention:merge_attention_states
inputs:
  prefix_output: {shape: [T, H, D], finite: true, grad: false}
  prefix_lse:
    shape: [H, T]
    dtype: float32
    domain: [-1e4, 1e4]
    values: {python: "opspec.catalog.values:some_minus_inf"}
    grad: false
  suffix_output: {shape: [T, H, D], finite: true, grad: false}
  suffix_lse: {shape: [H, T], dtype: float32, domain: [-1e4, 1e4], grad: false}
outputs: [out, lse]
shapes: [{T: 7, H: 3, D: 20}, {T: 67, H: 2, D: 128}]
dtypes: [floats]
variants: all
---
op: reshape_and_cache
description: Writes each token's key and value into its slot of a paged cache; a slot of -1 is padding
golden: opspec.catalog.attention:reshape_and_cache
inputs:
  key: {shape: [T, H, D], grad: false}
  value: {shape: key.shape, grad: false}
  key_cache: {shape: [PAGES, PAGE, H, D], grad: false}
  value_cache: {shape: key_cache.shape, grad: false}
  slot_mapping: {shape: [T], indices: PAGES * PAGE, distinct: true, pad: -1, dtype: int64}
outputs: [key_cache, value_cache]
shapes: [{T: 9, H: 2, D: 20, PAGES: 3, PAGE: 8}, {T: 67, H: 3, D: 64, PAGES: 5, PAGE: 16}]
dtypes: [floats]
variants: all
