op: fla_gated_delta_rule
extends: _chunked.yaml
description: FLA's chunk_gated_delta_rule, forward and backward
golden: goldens.py:gated_delta_rule
kernels:
  fla: chunked.py:gated_delta_rule
inputs:
  # Longer keys than unit ones would make the state grow without limit.
  k: {values: {python: "F.normalize(k.float(), dim=-1).to(k.dtype)"}}
  g: {shape: [B, T, H], dtype: float32, values: {uniform: [-0.2, 0]}, domain: [-5, 0]}
  beta: {shape: [B, T, H], values: {uniform: [0, 1]}, domain: [0, 1]}
