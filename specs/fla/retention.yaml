op: fla_retention
extends: _chunked.yaml
description: FLA's chunk_retention, forward and backward
golden: goldens.py:retention
kernels:
  fla: chunked.py:retention
