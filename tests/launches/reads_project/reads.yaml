op: double
golden: 2 * x
shapes: [[781], [1024]]
dtypes: [float32]
variants: []
where: variant == "base"
kernels:
  right: {triton: reads.py:double, grid: "cdiv(len(x), 256)", args: "x, out, len(x), True"}
  unmasked: {triton: reads.py:double, grid: "cdiv(len(x), 256)", args: "x, out, len(x), False"}
  right_large_workspace: reads.py:right_large_workspace
  reads_past_its_own_buffer: reads.py:reads_past_its_own_buffer
---
op: difference
golden: torch.diff(x, prepend=x.new_zeros(1))
shapes: [[781]]
dtypes: [float32]
variants: []
where: variant == "base"
kernels:
  right: {triton: reads.py:difference, grid: "cdiv(len(x), 256)", args: "x, out, len(x), True"}
  unmasked: {triton: reads.py:difference, grid: "cdiv(len(x), 256)", args: "x, out, len(x), False"}
