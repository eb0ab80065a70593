# A scale that is a power of two divides exactly, so a kernel may as well multiply by its reciprocal.
op: _static_scale
extends: _unary
inputs: {x: {values: {normal: [0, 3]}, domain: [-inf, inf], grad: false}}
---
# No row is all zeros, where kernels differ in the scale that they choose.
op: _row_scale
inputs:
  x:
    shape: [M, N]
    domain: [-6e4, 6e4]
    values: {python: "opspec.catalog.values:no_zero_rows"}
    grad: false
shapes: [{M: 37, N: 20}, {M: 4, N: 1024}, {M: 2, N: 8209}]
where: N > 0
dtypes: [floats]
variants: all
---
op: quantize_int8
extends: _static_scale
description: round(x / scale) + zero_point, saturated to int8
golden: (torch.round(x.float() / scale) + zero_point).clamp(-128, 127).to(torch.int8)
attrs: [{scale: 0.0625, zero_point: 3}]
---
op: quantize_float8
extends: _static_scale
description: x / scale, saturated to float8_e4m3fn
golden: (x.float() / scale).clamp(-448, 448).to(torch.float8_e4m3fn)
attrs: {scale: [0.015625]}
---
op: quantize_int8_per_row
extends: _row_scale
description: int8 values and a float32 scale for each row, which maps its largest magnitude to 127
golden: opspec.catalog.goldens:quantize_int8_per_row
outputs:
  # Near a tie, either neighbour is right.
  q: {check: "(q.float() - x.float() / golden.scale).abs() <= 0.5001"}
  scale: {}
---
op: quantize_float8_per_row
extends: _row_scale
description: float8_e4m3fn values and a float32 scale for each row, which maps its largest magnitude to 448
golden: opspec.catalog.goldens:quantize_float8_per_row
outputs:
  # As near to x / scale as the golden's value is, but for float32's rounding of that quotient.
  q:
    check: >-
      (q.float() - x.float() / golden.scale).abs()
      <= (golden.q.float() - x.float() / golden.scale).abs() + 1e-6 * golden.q.float().abs() + 1e-8
  scale: {}
---
op: dequantize_int8
description: int8 values times a scale for each row, in the scale's dtype
golden: q.to(scale.dtype) * scale
inputs:
  q: {shape: [M, N], dtype: int8}
  scale: {shape: [M, 1], values: {uniform: [0.001, 0.1]}, domain: [0, 500]}
shapes: [{M: 37, N: 20}, {M: 4, N: 1027}]
dtypes: [floats]
variants: all
---
op: int8_mm
extends: _product_of_matrices
description: The product of two int8 matrices, in int32
golden: (x.double() @ y.double()).to(torch.int32)
dtypes: [int8]
---
op: float8_mm
extends: _product_of_matrices
description: The product of two float8 matrices and their float32 scales, in bfloat16
golden: (x.float() @ y.float() * scale_x * scale_y).to(torch.bfloat16)
inputs:
  scale_x: {shape: [], dtype: float32, values: {uniform: [0.1, 2]}, vary: false, grad: false}
  scale_y: {shape: [], dtype: float32, values: {uniform: [0.1, 2]}, vary: false, grad: false}
  x: {grad: false}
  y: {grad: false}
shapes: [{M: 5, K: 32, N: 16}, {M: 130, K: 64, N: 80}, {M: 3, K: 2064, N: 16}]
dtypes: [float8_e4m3fn]
---
op: quantize_mxfp4
description: float4_e2m1 values, two to a byte with the first low, and an e8m0 scale for each 32, by the OCP rule
golden: opspec.catalog.goldens:quantize_mxfp4
inputs:
  x: {shape: [M, 32 * BLOCKS], finite: true, grad: false}
# A zero may have either sign, and a block of zeros any scale.
outputs:
  q:
    stands_for: >-
      torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6], device=q.device)[
      torch.stack([q & 15, q >> 4], -1).flatten(-2).long()] * (scale.double() - 127).exp2().repeat_interleave(32, -1)
    # Each code is a nearest one under the kernel's own scale, unless that is so small that it may flush subnormals.
    check: >-
      (lambda code, size, edges: (edges[code] <= size) & (size <= edges[code + 1]))(
      torch.stack([q & 7, q >> 4 & 7], -1).flatten(-2).long(),
      x.double().abs() * (127 - scale.double()).exp2().repeat_interleave(32, -1),
      torch.tensor([0, 0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5, inf], device=q.device))
      | (scale < 8).repeat_interleave(32, -1)
  scale: {}
shapes: [{M: 5, BLOCKS: 3}, {M: 67, BLOCKS: 8}]
where: BLOCKS > 0
dtypes: [floats]
variants: all
---
op: block_scaled_mm
description: a @ b.T in bfloat16, for float8 matrices with a scale for each 1x128 of a and each 128x128 of b
golden: opspec.catalog.goldens:block_scaled_mm
inputs:
  _a: {shape: [M, 128 * BLOCKS], domain: [-1e4, 1e4]}
  _b: {shape: [N, 128 * BLOCKS], domain: [-1e4, 1e4]}
  a: {quantize: _a, format: float8_e4m3fn, block: 128, grad: false}
  b: {quantize: _b, format: float8_e4m3fn, block: [128, 128], partial: true, grad: false}
  a_scale: {scale_of: a, grad: false}
  b_scale: {scale_of: b, grad: false}
attrs: [{block_size: [128, 128]}]
shapes: [{M: 5, N: 24, BLOCKS: 2}, {M: 67, N: 192, BLOCKS: 3}]
where: BLOCKS > 0
variants: all
---
op: w4a16_mm
description: x @ ((code - 8) * scale), with eight 4-bit codes along K in each int32, as GPTQ packs them
golden: opspec.catalog.goldens:w4a16_mm
inputs:
  x: {shape: [M, GROUPS * group_size]}
  _weight: {shape: [GROUPS * group_size, N], dtype: float32, domain: [-100, 100]}
  qweight: {quantize: _weight, format: uint4, block: [group_size, 1], pack: 0, dtype: int32}
  scales: {scale_of: qweight, grad: false}
attrs: {group_size: [128]}
shapes: [{M: 5, GROUPS: 2, N: 24, group_size: 32}, {M: 67, GROUPS: 3, N: 64}]
where: GROUPS > 0
dtypes: [float16, bfloat16]
variants: all
