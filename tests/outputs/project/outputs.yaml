op: padded
golden: x * x
inputs:
  x: {shape: [B, T]}
  lens: {shape: [B], dtype: int64, values: [3, 0, 7, 5], domain: [0, T]}
shapes: [{B: 4, T: 7}]
variants: [grad]
outputs:
  out: {defined: &mask "torch.arange(T) < lens[:, None]"}
  x.grad: {defined: *mask}
kernels:
  right: kernels.py:padded_square
  short: {python: "kernels.py:padded_square", args: "x, lens, 'short'"}
  backward: {python: "kernels.py:padded_square", args: "x, lens, 'backward'"}
---
op: checked
golden: x.sigmoid()
inputs: {x: {values: [-1, 0.5, 30]}}
shapes: [[9]]
variants: []
outputs:
  out: {check: out <= 1, compare: true}
kernels:
  right: kernels.py:unit_interval
  above_one: {python: "kernels.py:unit_interval", args: "x, 'above_one'"}
  values: {python: "kernels.py:unit_interval", args: "x, 'values'"}
---
op: int8
golden: kernels.py:quantize
shapes: [[16, 128]]
variants: []
outputs:
  q: {stands_for: q * scale}
  scale: {}
kernels:
  right: {python: "kernels.py:quantize", args: "x, top=127.5"}
  truncates: {python: "kernels.py:quantize", args: "x, 'truncates'"}
  floors: {python: "kernels.py:quantize", args: "x, 'floors'"}
  other_scale: {python: "kernels.py:quantize", args: "x, 'other_scale'"}
  one_code: {python: "kernels.py:quantize", args: "x, 'one_code'"}
---
op: float8
golden: kernels.py:quantize_float8
shapes: [[16, 128]]
variants: []
outputs:
  q: {stands_for: q * scale}
  scale: {}
kernels:
  right: {python: "kernels.py:quantize_float8", args: "x, powers=True"}
  unrounded_scale: {python: "kernels.py:quantize_float8", args: "x, 'unrounded_scale', True"}
---
op: int4
golden: kernels.py:quantize_int4
shapes: [[16, 128]]
variants: []
outputs:
  q: {stands_for: "(torch.stack([q & 15, q >> 4], -1).flatten(-2) - 8.0) * scale"}
  scale: {}
kernels:
  right: {python: "kernels.py:quantize_int4", args: "x, top=7.5"}
  nibbles: {python: "kernels.py:quantize_int4", args: "x, 'nibbles'"}
---
op: batch_norm
golden: {python: torch.nn.BatchNorm1d, init: C}
training: true
inputs: {x: {shape: [N, C]}}
shapes: [{N: 8, C: 5}]
variants: [grad]
kernels:
  right: {python: "kernels.py:BatchNorm", init: C}
  biased: {python: "kernels.py:BatchNorm", init: "C, 'biased'"}
---
op: sgd
golden: "[x - grad / 4 for x, grad in zip(xs, grads)]"
inputs:
  xs: {values: {python: "[torch.randn(3), torch.randn(2, 5)]"}}
  grads: {values: {python: "[torch.randn_like(x) for x in xs]"}}
shapes: [[1]]
variants: []
outputs:
  xs: {check: len(xs) == len(golden.xs) == 2, compare: true}
kernels:
  right: kernels.py:sgd
  skips_last: {python: "kernels.py:sgd", args: "xs, grads, 'skips_last'"}
  rebinds: {python: "kernels.py:sgd", args: "xs, grads, 'rebinds'"}
---
op: array
golden: x + torch.from_numpy(table[0]).to(x)
inputs:
  x: {}
  table: {values: {python: "(np.ones(3), 'name')"}}
shapes: [[3]]
variants: []
kernels:
  right: kernels.py:shift
  overwrites: {python: "kernels.py:shift", args: "x, table, 'overwrites'"}
