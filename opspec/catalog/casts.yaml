op: to_float32
extends: _unary
description: Convert to float32
golden: x.to(torch.float32)
dtypes: [float16, bfloat16, float8_e4m3fn, int32]
---
op: to_float16
extends: _unary
description: Convert to float16, ties to even
golden: x.to(torch.float16)
dtypes: [float32, bfloat16, int32]
---
op: to_bfloat16
extends: _unary
description: Convert to bfloat16, ties to even
golden: x.to(torch.bfloat16)
dtypes: [float32, float16, int16]
---
op: to_float8_e4m3fn
extends: _unary
description: Convert to float8_e4m3fn, within its range
# Past the range some casts saturate and others give NaN.
golden: x.to(torch.float8_e4m3fn)
inputs: {x: {domain: [-448, 448], grad: false}}
---
op: to_float8_e5m2
extends: _unary
description: Convert to float8_e5m2, within its range
golden: x.to(torch.float8_e5m2)
inputs: {x: {domain: [-57344, 57344], grad: false}}
---
op: to_int32
extends: _rounding
description: Convert to int32 towards zero, within its range
golden: x.to(torch.int32)
inputs: {x: {domain: [-2e9, 2e9], grad: false}}
---
op: to_int8
extends: _rounding
description: Convert to int8 towards zero, within its range
golden: x.to(torch.int8)
inputs: {x: {domain: [-128, 127], grad: false}}
---
op: to_bool
extends: _predicate
description: Whether x is nonzero
golden: x.to(torch.bool)
dtypes: [floats, int64]
