op: fla_linear_attn
extends: _chunked.yaml
description: FLA's chunk_linear_attn, forward and backward
golden: goldens.py:linear_attention
kernels:
  fla: chunked.py:linear_attn
