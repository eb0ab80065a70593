op: conch_varlen_attention
extends: paged_varlen_attention
description: Conch's prefill attention
requires: [conch, cuda]
kernels:
  conch:
    python: conch.ops.attention.varlen_attention:varlen_attention
    args: >-
      query, key_cache, value_cache, cu_seqlens_q, max(Q), seq_lens, max(LENS), block_table,
      causal=causal, scale=scale, softcap=softcap
shapes:
  - {Q: [1, 5, 18], LENS: [37, 5, 18], PAGE: 16, G: 2, H: 2, D: 16}
  - {Q: [67, 1], LENS: [100, 40], PAGE: 32, G: 3, H: 1, D: 40, causal: false}
  - {Q: [19], LENS: [19], PAGE: 16, G: 2, H: 2, D: 16, softcap: 2.0}
where: min(LENS) > 0 and min(sum(Q), G, H) > 0 and PAGE in (16, 32) and D in (16, 40)
dtypes: [float16, bfloat16]
variants: [values, edges]
xfail:
  - when: causal and any(1 < q < n for q, n in zip(Q, LENS))
    kind: mismatch
    reason: its causal mask hides the tokens that were cached earlier; see faults/causal_mask.py
