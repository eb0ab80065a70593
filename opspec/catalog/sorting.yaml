op: _ordering
inputs: [x]
shapes: [[3, 5, 37], [2, 4099]]
dtypes: [floats, int32]
variants: all
---
# Any of several tied places is right, and the gradient follows the place. So it is compared where ties are rare.
op: _any_tie
extends: _ordering
where: x.ndim > 0 and (variant != "grad" or dtype == "float32" and x.size(-1) < 100)
outputs:
  values: {}
  indices: {check: ["close(x.gather(-1, indices), values)", "indices.sort(-1).values.diff() > 0"]}
---
op: _one_rank
extends: _any_tie
outputs: {indices: {check: "close(x.gather(-1, indices[..., None])[..., 0], values)"}}
---
op: sort
extends: _any_tie
description: The last axis in order, with NaN as the largest, and where each value was
golden: torch.sort
attrs: {descending: [false, true]}
---
op: argsort
extends: _ordering
description: The places that put the last axis in order; ties keep their order
golden: torch.argsort
inputs: {x: {grad: false}}
attrs: [{stable: true}]
---
op: topk
extends: _any_tie
description: The k largest values of the last axis, largest first, and their places
golden: torch.topk
attrs: {k: [1, 20]}
---
op: kthvalue
extends: _one_rank
description: The k-th smallest value of the last axis, and its place
golden: torch.kthvalue
attrs: {k: [20]}
---
op: median
extends: _one_rank
description: The lower median of the last axis, and its place; NaN wins
# torch's median reads past an expanded input on the CPU.
golden: torch.median(x.contiguous(), dim)
attrs: {dim: [-1]}
---
op: searchsorted
description: Where each value would go in a sorted sequence
golden: torch.searchsorted
inputs:
  sequence: {shape: [N], domain: [-inf, inf], values: {python: "opspec.catalog.values:ascending"}, grad: false}
  x: {shape: [K], domain: [-inf, inf], grad: false}
attrs: {right: [false, true]}
shapes: [{N: 7, K: 37}, {N: 1027, K: 300}]
dtypes: [float32, float16, int32]
variants: all
