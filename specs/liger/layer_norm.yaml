op: liger_layer_norm
extends: layer_norm
description: Liger-Kernel's layer norm, forward and backward
requires: [liger_kernel, cuda]
kernels:
  liger: {python: "liger_kernel.transformers.functional:liger_layer_norm", args: "x, weight, bias, eps"}
variants: [all, grad]
where: N <= 65536  # Liger refuses a row that does not fit in one block
xfail:
  - {when: N == 0, kind: exception, reason: "it reshapes with -1, which a row of no elements makes ambiguous"}
