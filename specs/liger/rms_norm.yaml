op: liger_rms_norm
extends: rms_norm
description: Liger-Kernel's RMS norm, forward and backward
requires: [liger_kernel, cuda]
kernels:
  # By default the backward overwrites the upstream gradient.
  liger: {python: "liger_kernel.transformers.functional:liger_rms_norm", args: "x, weight, eps, in_place=False"}
variants: [all, grad]
where: N <= 65536  # Liger refuses a row that does not fit in one block
xfail:
  - {when: N == 0, kind: exception, reason: "it reshapes with -1, which a row of no elements makes ambiguous"}
