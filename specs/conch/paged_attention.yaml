op: conch_paged_attention
extends: paged_attention
description: Conch's decode attention
requires: [conch, cuda]
kernels:
  conch:
    python: conch.ops.attention.paged_attention:paged_attention
    args: query, key_cache, value_cache, block_table, seq_lens, scale=scale, softcap=softcap
# It has no window. Another page or head size would compile it again.
where: min(LENS) > 0 and min(G, H) > 0 and PAGE in (16, 32) and D in (16, 40) and window_size[0] < 0
dtypes: [float16, bfloat16]
variants: [values, edges]
