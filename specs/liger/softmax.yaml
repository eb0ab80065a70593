op: liger_softmax
extends: softmax
description: Liger-Kernel's softmax over the last axis, forward and backward
requires: [liger_kernel, cuda]
kernels:
  liger: {python: "liger_kernel.transformers.functional:liger_softmax", args: x}
# Rows longer than 65,536 take a second kernel, which loops over blocks.
shapes: [[3, 5, 37], [8, 1024], [2, 70001]]
variants: [all, grad]
xfail:
  - {when: x.ndim == 0, kind: exception, reason: it unpacks a last axis that a scalar lacks}
  - {when: x.ndim > 0 and x.size(-1) == 0, kind: exception, reason: "it reshapes with -1, which a row of no elements makes ambiguous"}
