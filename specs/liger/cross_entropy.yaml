op: liger_cross_entropy
extends: cross_entropy
description: Liger-Kernel's cross entropy, forward and backward
requires: [liger_kernel, cuda]
kernels:
  liger: liger_kernel.transformers.functional:liger_cross_entropy
# The forward stores the gradient in the logits.
inputs: {x: {scratch: true}}
variants: [all, grad]
xfail:
  - {when: M == 0, kind: exception, reason: its check of the targets takes the maximum of an empty batch}
