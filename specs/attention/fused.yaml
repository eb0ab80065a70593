op: fused_attention
extends: scaled_dot_product_attention
description: The fused back ends of torch's scaled_dot_product_attention, forward and backward
requires: [cuda]
golden: goldens.py:attention
kernels:
  flash: fused.py:flash
  efficient: {python: fused.py:efficient, dtypes: [floats]}
  cudnn:
    python: fused.py:cudnn
    xfail:
      - when: variant == "grad"
        kind: unstable
        reason: torch 2.11 reuses cuDNN's plan for the backward when the upstream gradient's strides have changed
# All three take these rows. The flash back end refuses a causal mask unless L == S.
shapes:
  - {B: 2, H: 2, L: 33, S: 131, D: 40}
  - {B: 1, H: 2, L: 515, S: 515, D: 128, is_causal: true}
  - {B: 1, H: 2, L: 128, S: 4096, D: 64}
dtypes: [float16, bfloat16]
# No layouts: they need aligned rows with a last stride of 1.
variants: [values, grad]
