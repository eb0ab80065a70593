op: early
golden: 2 * x
shapes: [[5]]
dtypes: [float32]
variants: []
kernels:
  ok: {triton: "rows.py:twice", args: "x, out, x.numel()", grid: 1}
  bug: {triton: "rows.py:thrice", args: "x, out, x.numel()", grid: 1}
