# From 2^22 elements on, inputs are made and outputs are judged on the device.
op: paged
golden: cache[table[:, 0].long(), 0] * alpha
kernel: alpha * cache[:, 0].index_select(0, table[:, 0])
inputs:
  cache: {shape: [4096, 16, 64], paged: table}
  table: {pages: LENS, page_size: 16, shared: true}
  alpha: {number: float}
shapes: [{LENS: [40, 3, 33]}]
variants: [skewed]
---
op: padded
golden: x * x
kernel: x.square()
inputs:
  x: {shape: [len(LENS), 2**21], normalize: l2, garbage: "torch.arange(2**21) >= lens[:, None]"}
  lens: {lengths: LENS}
outputs: {out: {defined: "torch.arange(2**21) < lens[:, None]"}}
shapes: [{LENS: [70, 2000000]}]
variants: []
---
op: mxfp4
golden: _w[:2].clone()
kernel: >-
  torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6], device=w.device)[
  torch.stack([w[:2] & 15, w[:2] >> 4], -1).flatten(-2).long()] * (s[:2].double() - 127).exp2().float().repeat_interleave(32, -1)
inputs:
  _w: {shape: [2048, 2048]}
  w: {quantize: _w, format: float4_e2m1, block: 32}
  s: {scale_of: w, dtype: uint8}
variants: []
---
op: codes
golden: x[:4].round().clamp(-2, 2).add(2).to(torch.uint8)
kernel: x[:4].clamp(-2, 2).round().add(2).to(torch.uint8)
outputs: {q: {stands_for: "torch.tensor([-2.0, -1, 0, 1, 2])[q.long()]"}}
shapes: [[2048, 2048]]
variants: []
---
op: lists
golden: torch._foreach_mul_(xs, 2)
kernel: "[x.add_(x) for x in xs] and None"
inputs: {xs: {list: SIZES}}
outputs: [xs]
shapes: [{SIZES: [4194304, 3]}]
variants: []
---
op: dropout
golden: F.dropout(x, 0.5)
kernel: 2 * x * (torch.rand_like(x) < 0.5)
random: {calls: 48}
shapes: [[512, 512]]
variants: []
