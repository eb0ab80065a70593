op: _unary
inputs: [x]
shapes: [[37], [5, 1027], [2, 3, 8, 64]]
dtypes: [floats]
variants: all
---
op: _rounding
extends: _unary
inputs: {x: {values: {normal: [0, 10]}}}
---
# Most base values lie inside the op's domain. The variants leave it, where NaN is the right answer.
op: _positive
extends: _unary
inputs: {x: {values: {uniform: [0.01, 20]}}}
---
op: _unit_interval
extends: _unary
inputs: {x: {values: {uniform: [-1, 1]}}}
---
op: abs
extends: _unary
description: Absolute value
golden: torch.abs
dtypes: [floats, int32]
---
op: neg
extends: _unary
description: Negation
golden: torch.neg
dtypes: [floats, int32]
---
op: sign
extends: _unary
description: The sign as -1, 0 or 1, and 0 for NaN
golden: torch.sign
dtypes: [floats, int32]
---
op: square
extends: _unary
description: x times x
golden: torch.square
---
op: reciprocal
extends: _unary
description: 1 / x
golden: torch.reciprocal
---
op: sqrt
extends: _positive
description: Square root
golden: torch.sqrt
---
op: rsqrt
extends: _positive
description: 1 / sqrt(x)
golden: torch.rsqrt
---
op: exp
extends: _unary
description: e to the power x
golden: torch.exp
---
op: exp2
extends: _unary
description: 2 to the power x
golden: torch.exp2
---
op: expm1
extends: _unary
description: exp(x) - 1, accurate near zero
golden: torch.expm1
---
op: log
extends: _positive
description: Natural logarithm
golden: torch.log
---
op: log2
extends: _positive
description: Logarithm to base 2
golden: torch.log2
---
op: log10
extends: _positive
description: Logarithm to base 10
golden: torch.log10
---
op: log1p
extends: _unary
description: log(1 + x), accurate near zero
golden: torch.log1p
inputs: {x: {values: {uniform: [-1, 4]}}}
---
op: logit
extends: _unary
description: log(x / (1 - x))
golden: torch.logit
inputs: {x: {values: {uniform: [0, 1]}}}
---
op: sin
extends: _unary
description: Sine
golden: torch.sin
inputs: {x: {values: {normal: [0, 3]}}}
---
op: cos
extends: _unary
description: Cosine
golden: torch.cos
inputs: {x: {values: {normal: [0, 3]}}}
---
op: tan
extends: _unary
description: Tangent
golden: torch.tan
---
op: asin
extends: _unit_interval
description: Inverse sine
golden: torch.asin
---
op: acos
extends: _unit_interval
description: Inverse cosine
golden: torch.acos
---
op: atan
extends: _unary
description: Inverse tangent
golden: torch.atan
---
op: sinh
extends: _unary
description: Hyperbolic sine
# torch's float32 sinh and cosh overflow early on the CPU.
golden: torch.sinh(x.double()).to(x.dtype)
---
op: cosh
extends: _unary
description: Hyperbolic cosine
golden: torch.cosh(x.double()).to(x.dtype)
---
op: tanh
extends: _unary
description: Hyperbolic tangent
golden: torch.tanh
---
op: asinh
extends: _unary
description: Inverse hyperbolic sine
golden: torch.asinh
---
op: acosh
extends: _unary
description: Inverse hyperbolic cosine
golden: torch.acosh
inputs: {x: {values: {uniform: [1, 20]}}}
---
op: atanh
extends: _unit_interval
description: Inverse hyperbolic tangent
golden: torch.atanh
---
op: erf
extends: _unary
description: Error function
golden: torch.erf
---
op: erfc
extends: _unary
description: 1 - erf(x), accurate for large x
golden: torch.erfc
---
op: erfinv
extends: _unit_interval
description: Inverse error function
golden: torch.erfinv
---
op: lgamma
extends: _positive
description: Logarithm of the gamma function's magnitude
golden: torch.lgamma
---
op: floor
extends: _rounding
description: Round down
golden: torch.floor
---
op: ceil
extends: _rounding
description: Round up
golden: torch.ceil
---
op: round
extends: _rounding
description: Round to the nearest integer, ties to even
golden: torch.round
---
op: trunc
extends: _rounding
description: Round towards zero
golden: torch.trunc
---
op: frac
extends: _rounding
description: x - trunc(x)
golden: torch.frac
---
op: clamp
extends: _unary
description: Limit to a range; NaN stays NaN
golden: torch.clamp
attrs: [{min: -0.5, max: 1.25}]
---
op: nan_to_num
extends: _unary
description: Replace NaN and the infinities with numbers
golden: torch.nan_to_num
attrs: [{nan: 0.5, posinf: 1024.0, neginf: -512.0}]
