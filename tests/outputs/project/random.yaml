op: dropout
golden: F.dropout(x, p)
outputs: {out: {random: true}}
shapes: [[64, 64]]
attrs: {p: 0.1}
variants: []
kernels:
  right: {python: "kernels.py:dropout", args: "x, p, seed"}
  no_rescale: {python: "kernels.py:dropout", args: "x, p, seed, 'no_rescale'"}
  rate: {python: "kernels.py:dropout", args: "x, p, seed, 'rate'"}
---
op: small
golden: F.dropout(x, p)
random: {calls: 48}
shapes: [[8, 32]]
attrs: {p: 0.5, seed: 7}
variants: [grad]
kernels:
  right: kernels.py:dropout
  new_mask: {python: "kernels.py:dropout", config: {fault: new_mask}}
  same_rows: {python: "kernels.py:dropout", config: {fault: same_rows}, variants: []}
  one_seed: {python: "kernels.py:dropout", config: {fault: one_seed}, variants: []}
  unseeded: {python: "kernels.py:dropout", config: {fault: unseeded}, variants: []}
---
op: top_p
golden: {python: "kernels.py:top_p_golden", args: "logits, p"}
inputs:
  logits: {shape: [B, V], values: {normal: [0, 2]}}
  seeds: {shape: [2], dtype: int64}
random: {calls: 64}
outputs: [token]
shapes: [{B: 64, V: 30}]
attrs: {p: 0.8}
variants: []
kernels:
  right: kernels.py:top_p
  one_more: {python: "kernels.py:top_p", args: "logits, seeds, p, 'one_more'"}
  temperature: {python: "kernels.py:top_p", args: "logits, seeds, p, 'temperature'"}
---
op: never
golden: F.dropout(x, 0.0)
random: {calls: 48}
shapes: [[8]]
variants: []
kernels: {right: x.clone(), near: x * 1.00001}
---
op: tied
golden: x.argsort(stable=True)[torch.randint(1, 3, [1])]
kernel: torch.tensor([0, 2])[torch.randint(2, [1])]
random: {calls: 128}
inputs: {x: {values: [1, 1, 2]}}
shapes: [[3]]
variants: []
---
op: doubt
golden: F.dropout(x, 0.5)
kernel: 2 * x * (torch.rand_like(x) > 0.488)
random: true
shapes: [[256]]
variants: []
