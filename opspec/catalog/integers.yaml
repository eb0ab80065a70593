op: _bitwise
extends: _binary
dtypes: [bool, uint8, int8, int32, int64]
---
op: _shift
extends: _binary
inputs: {y: {domain: [0, 8 * itemsize - 1]}}
dtypes: [ints]
---
op: bitwise_and
extends: _bitwise
description: The bits set in both
golden: torch.bitwise_and
---
op: bitwise_or
extends: _bitwise
description: The bits set in either
golden: torch.bitwise_or
---
op: bitwise_xor
extends: _bitwise
description: The bits set in just one
golden: torch.bitwise_xor
---
op: bitwise_not
extends: _unary
description: Every bit flipped
golden: torch.bitwise_not
dtypes: [bool, ints]
---
op: bitwise_left_shift
extends: _shift
description: Shift left by less than the dtype's width
golden: torch.bitwise_left_shift
---
op: bitwise_right_shift
extends: _shift
description: Shift right by less than the dtype's width, keeping the sign
golden: torch.bitwise_right_shift
---
op: gcd
extends: _binary
description: Greatest common divisor
# torch's gcd can be negative where an input is the dtype's minimum.
golden: torch.gcd(x.long(), y.long()).to(x.dtype)
dtypes: [uint8, int8, int16, int32]
---
op: lcm
extends: _binary
description: Least common multiple, where it fits int32
golden: torch.lcm
inputs: {x: {domain: [-46340, 46340]}, y: {domain: [-46340, 46340]}}
dtypes: [int32, int64]
