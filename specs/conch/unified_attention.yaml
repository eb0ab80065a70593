op: conch_unified_attention
extends: paged_varlen_attention
description: vLLM's Triton attention, as Conch ships it
requires: [conch, cuda]
kernels:
  vllm:
    python: conch.third_party.vllm.unified_attention:unified_attention
    args: >-
      query, key_cache, value_cache, out, cu_seqlens_q, max(Q), seq_lens, max(LENS), scale, causal, window_size,
      block_table, softcap, None, None, None
shapes:
  - {Q: [1, 5, 18], LENS: [37, 5, 20], PAGE: 16, G: 2, H: 2, D: 16}
  - {Q: [67, 1], LENS: [100, 40], PAGE: 32, G: 4, H: 1, D: 40, softcap: 2.0}
  - {Q: [19, 2], LENS: [70, 9], PAGE: 16, G: 1, H: 2, D: 16, window_size: [20, 0]}
# A group of heads must divide its tile of 16 rows.
where: min(LENS) > 0 and min(sum(Q), H) > 0 and G in (1, 2, 4) and PAGE in (16, 32) and D in (16, 40)
dtypes: [float16, bfloat16]
suites:
  finite:
    inputs: {key_cache: {finite: true}, value_cache: {finite: true}}
    variants: [values, edges]
    skip: [{when: softcap > 0 and variant == "inf", reason: whether its soft cap overflows depends on the data}]
    xfail:
      - when: softcap > 0 and variant in ("special", "wide")
        kind: mismatch
        reason: its soft cap overflows; see faults/soft_cap.py
  garbage:
    variants: []
    xfail: [{kind: mismatch, reason: a NaN in a page's unused slots reaches the result; see faults/unused_slots.py}]
