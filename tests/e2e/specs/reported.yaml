# Faults from public reports, rebuilt here so that no test depends on torch keeping a bug.
op: group_norm
golden: F.group_norm(x.contiguous(), 1)
shapes: [[2, 4, 3, 3]]
variants: [offset+channels_last]
kernels:
  ok_two_pass: reported.py:two_pass
  mismatch_one_pass_when_channels_last: reported.py:one_pass_when_channels_last
---
op: gelu_of_inf
golden: x * torch.special.ndtr(x)
inputs: {x: {domain: [0, inf]}}
shapes: [[37]]
variants: [inf]
kernels:
  ok: 0.5 * x * (1 + torch.erf(x * 0.5**0.5))
  mismatch_nan: x - x * torch.special.ndtr(-x)
---
op: sinh
golden: x.double().sinh().to(x.dtype)
shapes: [[65]]
variants: [special]
kernels:
  ok_halves: reported.py:sinh
  mismatch_early_overflow: reported.py:sinh_with_vector_body
---
op: gcd
golden: torch.gcd(x.long(), y.long()).to(x.dtype)
inputs: [x, y]
shapes: [[300]]
dtypes: [int8]
variants: [inf]
kernels:
  ok_wide: {python: "reported.py:euclid", args: "x, y, torch.int16"}
  mismatch_abs_overflows: {python: "reported.py:euclid", args: "x, y, torch.int8", variants: [inf, special]}
---
op: quotient
golden: torch.fmod(x, y.where(y != -1, 1))
inputs: {x: {}, y: {nonzero: true}}
shapes: [[2000]]
dtypes: [int64]
variants: [special, ties]
kernels:
  ok: {c: "memory.c:guarded", args: "x, y, out, x.numel()"}
  crash_traps: {c: "memory.c:traps", args: "x, y, out, x.numel()"}
---
op: small_softmax
golden: x.softmax(-1)
shapes: [[2, 20000]]
dtypes: [float32, bfloat16]
variants: []
kernels:
  ok: (x.float().exp() / x.float().exp().sum(-1, True)).to(x.dtype)
  mismatch_zeros: x * 0
---
op: log_at_the_edges
golden: torch.log
inputs: {x: {values: [-1.0, 0.0, 2.0]}}
shapes: [[3]]
variants: []
tolerance: {rtol: 1e-2, atol: 1e-2}
kernels:
  ok_nan_and_minus_inf: x.log2() * math.log(2)
  mismatch_number_for_nan: x.abs().log()
  mismatch_number_for_inf: x.log().clamp(min=-3e38)
  mismatch_nan_for_number: x.log().where(x < 1, math.nan)
---
op: bfloat16_as_numbers
golden: x.clone()
inputs: {x: {values: 1.0}}
shapes: [[4]]
dtypes: [bfloat16]
variants: []
tolerance: {rtol: 0.01, atol: 0}
kernels:
  ok_next_value: x + 2**-7
  mismatch_doubled: x * 2  # as 16-bit integers, 1.0 and 2.0 are within 1%
---
op: rounded_inputs
golden: (x - 1) * 1024
inputs: {x: {values: 1.003}}
shapes: [[4]]
dtypes: [bfloat16]
variants: []
tolerance: exact
kernels:
  ok: (x - 1) * 1024
  mismatch_unrounded: torch.full_like(x, 0.003 * 1024)
---
op: topk
golden: x.topk(3)
shapes: [[4, 30]]
variants: [ties]
outputs:
  values: {}
  indices: {check: ["close(x.gather(-1, indices), values)", "indices.sort(-1).values.diff() > 0"]}
kernels:
  ok_last_of_ties: "(lambda top: (top.values, 29 - top.indices))(x.flip(-1).topk(3))"
  mismatch_repeats: "(lambda top: (top, (x[:, None] == top[..., None]).int().argmax(-1)))(x.topk(3).values)"
