op: jax
extends: _cube.yaml
kernels:
  right:
    python: jax_ops.py:cube
    framework: jax
    dtypes: [float64, int64, bfloat16, complex64]
    variants: [strided, expanded, empty, scalar, grad]
  right_jitted: {python: jax_ops.py:only_when_jitted, framework: jax, compile: jit, variants: [grad]}
  right_expression: {python: "jnp.power(x, 3).astype(dtype)", framework: jax, compile: jit}
  wrong: {python: jax.numpy.square, framework: jax}
  bad_backward: {python: jax_ops.py:bad_backward, framework: jax, variants: [grad]}
---
op: jax_golden
extends: _cube.yaml
golden: {python: jax_ops.py:cube, framework: jax}
variants: [grad]
kernels: {right: x**3, wrong: x**2}
---
op: jax_float8
golden: x.clone()
shapes: [[37]]
dtypes: [float8_e4m3fn, bool]
variants: []
kernels:
  right: {python: jax.numpy.copy, framework: jax}
