op: _comparison
extends: _arithmetic
inputs: {x: {grad: false}, y: {grad: false}}
---
op: _logical
extends: _comparison
dtypes: [bool, int32, float32]
---
op: _predicate
extends: _unary
inputs: {x: {grad: false}}
---
op: eq
extends: _comparison
description: x == y
golden: torch.eq
---
op: ne
extends: _comparison
description: x != y
golden: torch.ne
---
op: lt
extends: _comparison
description: x < y
golden: torch.lt
---
op: le
extends: _comparison
description: x <= y
golden: torch.le
---
op: gt
extends: _comparison
description: x > y
golden: torch.gt
---
op: ge
extends: _comparison
description: x >= y
golden: torch.ge
---
op: logical_and
extends: _logical
description: Whether both are nonzero
golden: torch.logical_and
---
op: logical_or
extends: _logical
description: Whether either is nonzero
golden: torch.logical_or
---
op: logical_xor
extends: _logical
description: Whether just one is nonzero
golden: torch.logical_xor
---
op: logical_not
extends: _predicate
description: Whether x is zero
golden: torch.logical_not
dtypes: [bool, int32, float32]
---
op: isnan
extends: _predicate
description: Whether x is NaN
golden: torch.isnan
---
op: isinf
extends: _predicate
description: Whether x is an infinity of either sign
golden: torch.isinf
---
op: isfinite
extends: _predicate
description: Whether x is neither NaN nor an infinity
golden: torch.isfinite
