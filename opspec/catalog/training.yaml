# Kernels keep the logits in 16 bits, so the limits keep them within the range of float16.
op: fused_linear_cross_entropy
description: cross_entropy(x @ weight.T + bias, target) in float32, where a target of -100 is ignored
golden: opspec.catalog.goldens:fused_linear_cross_entropy
inputs:
  x: {shape: [T, D], domain: [-10, 10]}
  weight: {shape: [V, D], values: {normal: [0, 0.3]}, domain: [-10, 10]}
  target: {shape: [T], indices: V, pad: -100, dtype: int64}
  bias: {shape: [V], domain: [-10, 10]}
# With every target ignored, a mean is 0 / 0: torch gives NaN, and some kernels 0.
outputs: {out: {defined: "(target >= 0).any() | (reduction == 'sum')"}}
attrs: [{reduction: mean, label_smoothing: 0.0}]
shapes: [{T: 9, D: 20, V: 37}, {T: 35, D: 32, V: 1027, reduction: sum, label_smoothing: 0.1}]
where: V > 0
dtypes: [floats]
variants: all
