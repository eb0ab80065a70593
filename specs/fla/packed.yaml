# In each spec, `where` keeps the sizes for which FLA would compile its kernels again.
op: fla_packed_gla
extends: gated_linear_attention
description: FLA's chunk_gla and fused_recurrent_gla on packed sequences, forward and backward
requires: [fla, cuda]
kernels: {chunk: "packed.py:chunk_gla", recurrent: "packed.py:recurrent_gla"}
shapes: [{LENS: [70, 1, 9], H: 2, K: 32, V: 32}]
where: sum(LENS) > 0 and (H, K, V) == (2, 32, 32)
dtypes: [float16, bfloat16]
variants: [values, edges, grad]
timeout: 300
---
op: fla_packed_gated_delta_rule
extends: gated_delta_rule
description: FLA's chunk_gated_delta_rule and fused_recurrent_gated_delta_rule on packed sequences
requires: [fla, cuda]
kernels: {chunk: "packed.py:chunk_gated_delta_rule", recurrent: "packed.py:recurrent_gated_delta_rule"}
shapes: [{LENS: [70, 1, 9], H: 2, K: 32, V: 32}]
where: sum(LENS) > 0 and (H, K, V) == (2, 32, 32)
dtypes: [float16, bfloat16]
variants: [values, edges]
timeout: 300
---
op: fla_causal_conv1d
extends: causal_conv1d
description: FLA's causal_conv1d on packed sequences, forward and backward
requires: [fla, cuda]
kernels: {fla: "packed.py:causal_conv1d"}
where: sum(LENS) > 0 and (D, W) in ((20, 4), (72, 3))
dtypes: [float32, bfloat16]
variants: [values, edges, grad]
timeout: 300
---
op: fla_attention
extends: varlen_attention
description: FLA's parallel_attn, forward and backward, and its attn_decoding_one_step
requires: [fla, cuda]
outputs: {lse: null}
dtypes: [float16, bfloat16]
timeout: 300
suites:
  prefill:
    kernels: {fla: {python: "packed.py:prefill", args: "q, k, v, cu_seqlens_k, softmax_scale, window_size"}}
    shapes:
      - {Q: [3, 1, 18], KV: [3, 1, 18], G: 2, H: 2, D: 32}
      - {Q: [140, 9], KV: [140, 9], G: 2, H: 2, D: 32, window_size: [20, 0]}
    where: Q == KV and sum(Q) > 0 and (G, H, D) == (2, 2, 32)
    variants: [values, edges, grad]
  decode:
    kernels: {fla: {python: "packed.py:decode", args: "q, k, v, cu_seqlens_k, softmax_scale, window_size"}}
    shapes:
      - {Q: [1, 1, 1], KV: [7, 1, 18], G: 2, H: 2, D: 32}
      - {Q: [1, 1], KV: [140, 9], G: 2, H: 2, D: 32, window_size: [20, 0]}
    where: min(Q) == max(Q) == 1 and sum(KV) > 0 and (G, H, D) == (2, 2, 32)
    variants: [values, edges]
---
op: fla_linear_cross_entropy
extends: fused_linear_cross_entropy
description: FLA's fused_linear_cross_entropy_loss, forward and backward
requires: [fla, cuda]
kernels: {fla: "packed.py:linear_cross_entropy"}
where: T > 0 and D in (20, 32) and V in (37, 1027)
dtypes: [float32, bfloat16]
variants: [values, edges, grad]
timeout: 300
