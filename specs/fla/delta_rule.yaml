op: fla_delta_rule
extends: _chunked.yaml
description: FLA's chunk_delta_rule, forward and backward
golden: goldens.py:delta_rule
kernels:
  fla: chunked.py:delta_rule
inputs:
  # Longer keys than unit ones would make the state grow without limit.
  k: {values: {python: "F.normalize(k.float(), dim=-1).to(k.dtype)"}}
  beta: {shape: [B, T, H], values: {uniform: [0, 1]}, domain: [0, 1]}
