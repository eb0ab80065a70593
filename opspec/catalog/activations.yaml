op: _activation
extends: _unary
inputs: {x: {values: {normal: [0, 3]}}}
---
# At -inf the formula gives NaN and the limit is 0. Kernels are written both ways, so it is left out.
op: _self_gated
extends: _unary
inputs: {x: {values: {python: "opspec.catalog.values:no_minus_inf"}}}
---
op: relu
extends: _activation
description: max(x, 0); NaN stays NaN
golden: torch.relu
---
op: relu6
extends: _activation
description: Limit to the range from 0 to 6
golden: torch.nn.functional.relu6
---
op: leaky_relu
extends: _activation
description: x, times negative_slope below zero
golden: torch.nn.functional.leaky_relu
attrs: {negative_slope: [0.2]}
---
op: elu
extends: _activation
description: x, and alpha * expm1(x) below zero
golden: torch.nn.functional.elu
attrs: {alpha: [1.5]}
---
op: celu
extends: _activation
description: x, and alpha * expm1(x / alpha) below zero
golden: torch.nn.functional.celu
attrs: {alpha: [1.5]}
---
op: selu
extends: _activation
description: The self-normalising ELU
golden: torch.nn.functional.selu
---
op: gelu
extends: _self_gated
description: x times the normal distribution function, by erf
# torch's gelu gives NaN for inf on the CPU.
golden: torch.where(x == inf, x, F.gelu(x))
---
op: gelu_tanh
extends: _self_gated
description: The tanh approximation of gelu
golden: F.gelu(x, approximate="tanh")
---
op: silu
extends: _self_gated
description: x * sigmoid(x)
golden: torch.nn.functional.silu
---
op: mish
extends: _self_gated
description: x * tanh(softplus(x))
golden: torch.nn.functional.mish
---
op: sigmoid
extends: _activation
description: 1 / (1 + exp(-x))
golden: torch.sigmoid
---
op: logsigmoid
extends: _activation
description: log(sigmoid(x))
golden: torch.nn.functional.logsigmoid
---
op: softplus
extends: _activation
description: log(1 + exp(x)), and x above 20
golden: torch.nn.functional.softplus
---
op: softsign
extends: _activation
description: x / (1 + abs(x))
golden: torch.nn.functional.softsign
inputs: {x: {domain: [-3e38, 3e38]}} # at an infinity the formula gives NaN, and the limit is 1 or -1
---
op: hardsigmoid
extends: _activation
description: relu6(x + 3) / 6
golden: torch.nn.functional.hardsigmoid
---
op: hardswish
extends: _self_gated
description: x * hardsigmoid(x)
golden: torch.nn.functional.hardswish
---
op: hardtanh
extends: _activation
description: Limit to the range from -1 to 1
golden: torch.nn.functional.hardtanh
---
op: hardshrink
extends: _activation
description: x, and 0 within lambd of zero
golden: torch.nn.functional.hardshrink
attrs: {lambd: [0.75]}
---
op: softshrink
extends: _activation
description: Move x towards zero by lambd
golden: torch.nn.functional.softshrink
attrs: {lambd: [0.75]}
---
op: prelu
extends: _activation
description: leaky_relu with a learnt slope for each channel
golden: torch.nn.functional.prelu
inputs:
  x: {shape: [B, C, L]}
  weight: {shape: [C]}
shapes: [{B: 2, C: 3, L: 37}, {B: 4, C: 33, L: 64}]
---
op: glu
extends: _activation
description: The first half of the last axis times the sigmoid of the second
golden: torch.nn.functional.glu
inputs: {x: {shape: [M, 2 * N]}}
shapes: [{M: 3, N: 19}, {M: 4, N: 1027}]
