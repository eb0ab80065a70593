op: liger_rope
extends: apply_rotary_pos_emb
description: Liger-Kernel's rotary embedding, forward and backward
requires: [liger_kernel, cuda]
kernels:
  liger: liger_kernel.transformers.functional:liger_rope
# It rotates in place whatever already lies token by token in memory.
inputs: {q: {scratch: true}, k: {scratch: true}}
variants: [all, grad]
