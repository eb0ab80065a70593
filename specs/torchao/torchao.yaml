op: torchao_block_scaled_mm
extends: block_scaled_mm
description: torchao's two float8 products with block scales
requires: [torchao, cuda]
kernels: {inference: "calls.py:inference_gemm", training: "calls.py:training_gemm"}
where: min(M, N, BLOCKS) > 0
variants: [values, edges]
---
op: torchao_w4a16_mm
extends: w4a16_mm
description: torchao's product with 4-bit weights, two to a byte
requires: [torchao, cuda]
kernels: {torchao: "calls.py:mixed_mm"}
golden: x @ _weight.to(x.dtype)
inputs: {qweight: {dtype: uint8}}
shapes: [{M: 5, GROUPS: 2, N: 32, group_size: 32}, {M: 67, GROUPS: 3, N: 96, group_size: 32}]
# It reads its scales in whole tiles.
where: min(M, N, GROUPS) > 0 and N % 32 == 0
suites:
  small_groups: {variants: [values, edges]}
  large_groups:
    shapes: [{M: 5, GROUPS: 2, N: 64}]
    variants: []
    xfail: [{kind: mismatch, reason: it takes the wrong scales if a group is larger than its tile; see faults/large_groups.py}]
---
op: torchao_mxfp4
extends: quantize_mxfp4
description: torchao's to_mx
requires: [torchao, cuda]
kernels: {torchao: "calls.py:quantize_mxfp4"}
dtypes: [float32, bfloat16]
variants: [values, edges]
---
op: torchao_adamw
extends: adamw_step
description: The step of torchao's AdamW optimisers
requires: [torchao, cuda]
kernels: {torchao: "calls.py:adamw_step"}
