op: paddle
extends: _cube.yaml
kernels:
  right:
    python: paddle_ops.py:cube
    framework: paddle
    dtypes: [float32, float64, int64]
    variants: [layouts, empty, scalar, grad]
  right_into: {python: paddle_ops.py:cube_into, framework: paddle, args: "x, out"}
  right_static: {python: paddle_ops.py:only_when_static, framework: paddle, compile: jit, variants: [grad, layouts, empty, scalar]}
  right_static_into: {python: paddle_ops.py:cube_into, framework: paddle, compile: jit, args: "x, out"}
  right_expression: {python: "paddle.pow(x, 3).astype(dtype)", framework: paddle}
  wrong: {python: paddle.square, framework: paddle}
  in_place: {python: paddle_ops.py:in_place, framework: paddle}
  bad_backward: {python: paddle_ops.py:bad_backward, framework: paddle, variants: [grad]}
  cinn: {python: paddle_ops.py:cube, compile: cinn}
  beyond: {python: paddle_ops.py:cube, framework: paddle, dtypes: [uint32]}
---
op: against_eager
golden: {python: paddle.tanh, framework: paddle}
shapes: [[4, 5]]
variants: [values, grad]
kernels:
  right: {python: paddle.tanh, framework: paddle, compile: jit}
  wrong: {python: paddle.sin, framework: paddle, compile: jit, variants: []}
