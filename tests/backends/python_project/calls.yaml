op: calls
extends: _scale.yaml
kernels:
  right: ops.py:scale
  right_with_config: {python: ops.py:scale, config: {BLOCK: [8]}}
  right_with_args: {python: ops.py:scale_into, args: "x, out, by=factor", config: {BLOCK: [8]}}
  right_expression: x * factor
  right_lambda: "lambda t, factor: t * factor"
  right_chosen: {python: "torch.mul if factor else torch.add", args: "x, factor"}
  right_function_class: {python: ops.py:Scale, args: x}
  right_numpy_result: x.cpu().numpy() * factor
  wrong: {python: ops.py:fixed, args: x}
  lacks_attr: ops.py:fixed
  builtin_lacks_attr: torch.relu
  lacks_input: ops.py:needs_more
  misspelt: ops.py:scael
  broken: broken.py:scale
---
op: references
golden: F.gelu
shapes: [[4, 5]]
variants: []
kernels:
  right_dotted: torch.nn.functional.gelu
  right_with_colon: torch.nn.functional:gelu
  right_module: torch.nn.GELU
  right_instance: torch.nn.GELU()
---
op: attribute
golden: x.T
shapes: [[4, 5]]
variants: []
kernels: {right: torch.t}
---
op: number
golden: x.sum()
shapes: [[4, 5]]
variants: []
kernels: {right: ops.py:total}
---
op: numpy
extends: _scale.yaml
dtypes: [float32, int64]
variants: [transposed, strided]
kernels:
  right: {python: ops.py:numpy_scale, framework: numpy}
  right_into: {python: ops.py:numpy_into, framework: numpy, args: "x, out, factor"}
  right_reversed: {python: ops.py:numpy_reversed_twice, framework: numpy}
  right_expression: {python: "np.multiply(x, factor, dtype=dtype)", framework: numpy}
  in_place: {python: ops.py:numpy_in_place, framework: numpy}
  ignores_strides: {python: ops.py:numpy_ignores_strides, framework: numpy}
  beyond: {python: ops.py:numpy_scale, framework: numpy, dtypes: [bfloat16]}
  gradient: {python: ops.py:numpy_scale, framework: numpy, dtypes: [float32], variants: [grad]}
---
op: numpy_golden
golden: {python: np.tanh, framework: numpy}
shapes: [[37]]
dtypes: [float32, float16]
variants: [nan]
kernels: {right: torch.tanh, wrong: torch.sin}
---
op: norm
golden: {python: torch.nn.LayerNorm, init: "N, eps"}
inputs: {x: {shape: [4, N]}}
shapes: [{N: 12}]
attrs: {eps: [1e-5]}
variants: []
kernels:
  right: {python: ops.py:Norm, init: "N, eps"}
  wrong: {python: ops.py:Norm, init: "N, eps, use_weight=False"}
---
op: linear
golden: {python: torch.nn.Linear, init: "N, 3"}
inputs: {x: {shape: [4, N]}}
shapes: [{N: 12}]
variants: [grad]
kernels:
  right: {python: ops.py:Linear, init: [N, 3]}
  right_traced: {python: ops.py:Linear, init: [N, 3], compile: jit}
  frozen_bias: {python: ops.py:Linear, init: "N, 3, False"}
  renamed: {python: ops.py:Renamed, init: "N, 3"}
---
op: jit
extends: _scale.yaml
kernels:
  right: {python: ops.py:only_when_traced, compile: jit}
  wrong: {python: x + factor, compile: jit}
---
op: statistics
golden: {python: torch.nn.BatchNorm1d, init: N}
inputs: {x: {shape: [4, N]}}
shapes: [{N: 12}]
variants: [grad]
kernels:
  right: {python: torch.nn.BatchNorm1d, init: N}
  own_statistics: {python: torch.nn.BatchNorm1d, init: "N, track_running_stats=False"}
---
op: in_place
extends: _scale.yaml
outputs: [x]
kernels: {right: x.mul_(factor), wrong: x.add_(factor)}
---
op: complex_table
golden: "torch.stack([-x[:, 1], x[:, 0]], -1)"
shapes: [[4, 2]]
variants: []
kernels: {right: ops.py:Rotate}
---
op: mapping
golden: (x + 1, x - 1)
outputs: [above, below]
shapes: [[4]]
variants: []
kernels:
  right: "dict(below=x - 1, above=x + 1)"
  swapped: "dict(below=x + 1, above=x - 1)"
