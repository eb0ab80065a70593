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
---
op: adamw_step
description: One step of AdamW on lists of tensors, in place; step counts from 1
golden: opspec.catalog.goldens:adamw_step
inputs:
  params: {list: SIZES, finite: true, grad: false}
  grads: {list: SIZES, domain: [-100, 100], grad: false}
  exp_avgs: {list: SIZES, domain: [-100, 100], grad: false}
  exp_avg_sqs: {list: SIZES, values: {uniform: [0, 2]}, domain: [0, 1e4], grad: false}
  step: {number: int, values: 3, domain: [1, 100000]}
outputs: [params, exp_avgs, exp_avg_sqs]
attrs: [{lr: 0.1, betas: [0.9, 0.95], eps: 1e-6, weight_decay: 0.2}]
shapes: [{SIZES: [37, 5]}, {SIZES: [4099, 1, 1024]}]
dtypes: [float32, bfloat16]
variants: all
---
op: dropout
description: Zeroes each value with probability p, and divides the others by 1 - p
golden: torch.nn.functional.dropout
random: true
inputs: {x: {finite: true}}
attrs: {p: [0.25]}
shapes: [[37], [64, 64]]
dtypes: [floats]
variants: all
---
op: top_p_sampling
description: A token for each row, drawn from the fewest most probable tokens that add up to top_p
golden: opspec.catalog.goldens:top_p_sampling
random: true
# Kernels differ in which of several equally probable tokens they keep, so there are no ties.
inputs:
  probs: {shape: [B, V], values: {python: "opspec.catalog.values:peaked"}, vary: false, grad: false}
outputs:
  out:
    check: "(probs.double() * (probs > probs.gather(-1, out[:, None]))).sum(-1) < top_p + 1e-5"
    compare: true
attrs: {top_p: [0.9]}
shapes: [{B: 5, V: 20}, {B: 3, V: 1027, top_p: 0.6}]
where: V > 0
variants: all
