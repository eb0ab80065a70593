op: flash_attention
extends: scaled_dot_product_attention
description: A flash attention forward in Triton, with the float32 log-sum-exp that a backward would need
golden: goldens.py:attention_and_lse
kernels:
  triton:
    triton: flash.py:flash_attention
    grid: cdiv(L, BLOCK), B * H
    config: {BLOCK: [64], PRESCALE: [false, true]}
outputs: [out, lse]
shapes:
  - {B: 1, H: 1, L: 33, S: 131, D: 32}
  - {B: 1, H: 2, L: 67, S: 67, D: 64, is_causal: true}
  - {B: 2, H: 2, L: 1000, S: 1000, D: 128, is_causal: true}
  - {B: 1, H: 2, L: 128, S: 4096, D: 64}
dtypes: [float16, bfloat16]
variants: [values]
# The interpreter is slow, so it gets the short rows and few variants.
where: device == "cuda" or (S < 1000 and (variant == "base" or (is_causal and variant in ("special", "offset", "tiny"))))
