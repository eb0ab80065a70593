op: _loss
inputs:
  x: {shape: [M, N]}
  target: {shape: [M, N]}
attrs: {reduction: [mean]}
shapes: [{M: 5, N: 207, reduction: none}, {M: 3, N: 7, reduction: sum}, {M: 8, N: 1027}]
dtypes: [floats]
variants: all
---
op: _probability_loss
extends: _loss
inputs: {target: {values: {uniform: [0, 1]}, domain: [0, 1], grad: false}}
---
# Every fifth target is -100, the ignore_index that torch has by default.
op: _class_loss
extends: _loss
inputs:
  x: {values: {normal: [0, 3]}}
  target:
    shape: [M]
    dtype: int64
    domain: [0, N - 1]
    values: {python: "opspec.catalog.values:some_ignored"}
shapes: [{M: 37, N: 207, reduction: none}, {M: 130, N: 7, reduction: sum}, {M: 4, N: 8209}]
where: N > 0
---
op: mse_loss
extends: _loss
description: The squared difference
golden: torch.nn.functional.mse_loss
---
op: l1_loss
extends: _loss
description: The absolute difference
golden: torch.nn.functional.l1_loss
---
op: smooth_l1_loss
extends: _loss
description: Squared below a difference of beta, and absolute above
golden: torch.nn.functional.smooth_l1_loss
attrs: {reduction: [mean], beta: [0.5]}
---
op: huber_loss
extends: _loss
description: Squared below a difference of delta, and linear above
golden: torch.nn.functional.huber_loss
attrs: {reduction: [mean], delta: [0.5]}
---
op: binary_cross_entropy
extends: _probability_loss
description: The cross entropy of probabilities, with each logarithm at least -100
golden: torch.nn.functional.binary_cross_entropy
inputs: {x: {values: {uniform: [0, 1]}, domain: [0, 1]}}
---
op: binary_cross_entropy_with_logits
extends: _probability_loss
description: The cross entropy of sigmoid(x)
golden: torch.nn.functional.binary_cross_entropy_with_logits
inputs: {x: {values: {normal: [0, 3]}, domain: [-6e4, 6e4]}}
---
op: kl_div
extends: _probability_loss
description: target * (log(target) - x), for log-probabilities x
golden: torch.nn.functional.kl_div
inputs: {x: {values: {uniform: [-8, 0]}, domain: [-6e4, 0]}}
attrs: {reduction: [batchmean]}
---
op: nll_loss
extends: _class_loss
description: Minus each row's value at its target; a target of -100 is ignored
golden: torch.nn.functional.nll_loss
---
op: cross_entropy
extends: _class_loss
description: nll_loss of log_softmax; a target of -100 is ignored
golden: torch.nn.functional.cross_entropy
---
op: cosine_similarity
extends: _product_of_matrices
description: The cosine of the angle between matching rows
golden: torch.nn.functional.cosine_similarity
inputs: {y: {shape: [M, K]}}
attrs: {eps: [1e-3]}
shapes: [{M: 37, K: 20}, {M: 3, K: 4099}]
