op: _binary
inputs: [x, y]
shapes: [[1061], [2, 3, 8, 64]]
dtypes: [floats]
variants: all
---
op: _arithmetic
extends: _binary
dtypes: [floats, int32]
---
op: _division
extends: _arithmetic
inputs:
  x: {values: {normal: [0, 30]}}
  y: {values: {normal: [0, 5]}, nonzero: true}
---
op: add
extends: _arithmetic
description: x + y
golden: torch.add
---
op: sub
extends: _arithmetic
description: x - y
golden: torch.sub
---
op: mul
extends: _arithmetic
description: x * y
golden: torch.mul
---
op: div
extends: _binary
description: x / y
golden: torch.div
---
op: floor_divide
extends: _division
description: The quotient, rounded down
golden: torch.floor_divide
inputs: {x: {grad: false}, y: {grad: false}}
---
op: remainder
extends: _division
description: The remainder, with the divisor's sign
golden: torch.remainder
---
op: fmod
extends: _division
description: The remainder, with the dividend's sign
golden: torch.fmod
---
op: pow
extends: _binary
description: x to the power y
golden: torch.pow
inputs: {x: {values: {uniform: [0.05, 4]}}}
---
op: maximum
extends: _arithmetic
description: The larger value; NaN wins
golden: torch.maximum
---
op: minimum
extends: _arithmetic
description: The smaller value; NaN wins
golden: torch.minimum
---
op: fmax
extends: _binary
description: The larger value; NaN loses
golden: torch.fmax
---
op: fmin
extends: _binary
description: The smaller value; NaN loses
golden: torch.fmin
---
op: atan2
extends: _binary
description: The angle whose tangent is x / y, in the right quadrant
golden: torch.atan2
---
op: hypot
extends: _binary
description: sqrt(x * x + y * y), without overflow on the way
golden: torch.hypot
---
op: logaddexp
extends: _binary
description: log(exp(x) + exp(y)), without overflow on the way
golden: torch.logaddexp
---
op: xlogy
extends: _binary
description: x * log(y), and 0 where x is 0
golden: torch.xlogy
inputs: {y: {values: {uniform: [0.01, 20]}}}
---
op: copysign
extends: _binary
description: x with the sign of y
golden: torch.copysign
inputs: {y: {domain: [-inf, inf], grad: false}} # a NaN's sign is not kept by casts
---
op: lerp
extends: _binary
description: x + weight * (y - x)
# Finite values only: the formula's usual forms differ on infinities.
golden: torch.lerp
inputs:
  x: {domain: [-3e4, 3e4]}
  y: {domain: [-3e4, 3e4]}
  weight: {values: {uniform: [0, 1]}, domain: [0, 1]}
---
op: addcmul
extends: _binary
description: x + value * y * z
golden: torch.addcmul
inputs: [x, y, z]
attrs: {value: [0.5]}
---
op: addcdiv
extends: _binary
description: x + value * y / z
golden: torch.addcdiv
inputs: [x, y, z]
attrs: {value: [0.5]}
---
op: where
description: x where the condition holds, and y elsewhere
golden: torch.where
inputs: {condition: {dtype: bool}, x: {}, y: {}}
shapes: [[1061], [2, 3, 8, 64]]
dtypes: [floats]
variants: all
