op: conch_w4a16_mm
extends: w4a16_mm
description: Conch's product with 4-bit weights
requires: [conch, cuda]
kernels:
  conch:
    python: conch.ops.quantization.gemm:mixed_precision_gemm
    args: x, qweight, scales, None, 4, 8, group_size, strict=True
shapes: [{M: 5, GROUPS: 2, N: 64, group_size: 64}, {M: 131, GROUPS: 3, N: 192}]
# Its weights and scales come in whole tiles of 64x64.
where: GROUPS > 0 and N % 64 == 0
variants: [values, edges]
