op: liger_rope
extends: apply_rotary_pos_emb
description: Liger-Kernel's rotary embedding, forward and backward
requires: [liger_kernel, cuda]
kernels:
  liger: liger_kernel.transformers.functional:liger_rope
# It rotates in place whatever already lies token by token in memory.
inputs: {q: {scratch: true}, k: {scratch: true}}
variants: [all, grad]
xfail:
  - {when: H * G * P == 0, kind: load, reason: "a block of no elements, which Triton cannot compile"}
  - {when: 'variant == "grad" and 1 in (G, H, S)', kind: mutated, reason: "with one head or token, the backward rotates the caller's gradient in place"}
