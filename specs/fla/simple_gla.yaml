op: fla_simple_gla
extends: _chunked.yaml
description: FLA's chunk_simple_gla, forward and backward
golden: goldens.py:gated_linear_attention
kernels:
  fla: chunked.py:simple_gla
inputs:
  g: {shape: [B, T, H], dtype: float32, values: {uniform: [-0.2, 0]}, domain: [-5, 0]}
