op: liger_swiglu
extends: swiglu
description: Liger-Kernel's SwiGLU, forward and backward
requires: [liger_kernel, cuda]
kernels:
  liger: liger_kernel.transformers.functional:liger_swiglu
# The backward stores the gradients in the inputs.
inputs: {gate: {scratch: true}, up: {scratch: true}}
variants: [all, grad]
where: N <= 65536  # Liger refuses a row that does not fit in one block
xfail:
  - {when: N == 0, kind: exception, reason: "it reshapes with -1, which a row of no elements makes ambiguous"}
