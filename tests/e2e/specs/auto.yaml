op: relu
golden: torch.relu
shapes: [[300]]
dtypes: [float32, float16]
kernels:
  ok: torch.where(x < 0, 0, x)
  mismatch_loses_nan: torch.where(x > 0, x, 0)
  mismatch_one_ulp: torch.nextafter(x.relu(), x.relu() * 2)  # an exact op gets no slack
---
op: expm1
golden: torch.expm1
shapes: [[300]]
dtypes: [float32, float64]
kernels:
  ok_two_ulps_off: torch.nextafter(x.expm1(), x.expm1() * 0.5)
  mismatch_cancels: x.exp() - 1
  mismatch_through_float32: {python: "x.float().expm1().double()", dtypes: [float64]}
---
op: gelu
golden: x * torch.special.ndtr(x)
inputs: {x: {domain: [-1e30, 1e30]}}
shapes: [[300]]
kernels:
  ok_erf: 0.5 * x * (1 + torch.erf(x * 0.5**0.5))
  mismatch_tanh: F.gelu(x, approximate="tanh")
---
op: sum
golden: x.sum(-1)
shapes: [[3, 2000]]
dtypes: [float32, float16]
kernels:
  ok_sequential: auto.py:sequential_sum
  ok_reversed: x.flip(-1).float().sum(-1).to(x.dtype)
  mismatch_narrow_accumulator: {python: "auto.py:narrow_sum", dtypes: [float16], variants: [negative]}
  mismatch_drops_one: x[:, 1:].sum(-1)
---
op: order
golden: x[:, 0] + x[:, 1] + x[:, 2] + x[:, 3]
inputs: {x: {values: [3e38, -3e38, 3e38, -3e38, 1, 2, 3, 4]}}
shapes: [[2, 4]]
variants: []
kernels:
  ok_same: (x[:, 0] + x[:, 1]) + (x[:, 2] + x[:, 3])
  ok_overflows: (x[:, 0] + x[:, 2]) + (x[:, 1] + x[:, 3])
  mismatch_in_the_other_row: x[:, 0] + x[:, 2] + x[:, 1]
---
op: masked_sum
golden: x @ torch.ones(9, 9).triu()  # a running sum, in which a later NaN meets a zero
shapes: [[4, 9]]
variants: [nan]
kernels:
  ok_skips_the_masked: x.cumsum(-1)
  mismatch_drops_nan: x.nan_to_num(0).cumsum(-1)
---
op: naive_golden
golden: x.exp() / x.exp().sum(-1, keepdim=True)
shapes: [[5, 100]]
variants: [offset, wide, inf]
kernels:
  ok_stable: x.softmax(-1)
  mismatch_on_large_values: x.clamp(max=50).softmax(-1)
---
op: ties_of_a_cast
golden: x.bfloat16()
shapes: [[100]]
kernels:
  ok: x.double().bfloat16()
  mismatch_half_up: (x.view(torch.int32) + 32768 & -65536).view(torch.float32).where(x.abs() < 2, x).bfloat16()
---
op: least
golden: x.amin(-1)
shapes: [[4, 9]]
variants: [inf]
kernels:
  ok: -(-x).amax(-1)
  mismatch_starts_finite: x.amin(-1).clamp(max=3e38)
---
op: product
golden: x.prod(-1)
shapes: [[4, 9]]
variants: [nan]
kernels:
  ok: x.flip(-1).prod(-1)
  mismatch_stops_at_zero: x.prod(-1).where((x != 0).all(-1), 0)
---
op: variance
golden: x.var(-1, correction=0)
shapes: [[4, 64]]
variants: [offset, tiny, ties]
kernels:
  ok_welford: auto.py:welford
  mismatch_one_pass: (x * x).mean(-1) - x.mean(-1) ** 2
---
op: rounding
golden: torch.exp
shapes: [[2000]]
dtypes: [bfloat16]
variants: []
kernels:
  ok_nearest: (x.float() * math.log2(math.e)).exp2().bfloat16()
  mismatch_truncates: auto.py:truncating_exp
---
op: matmul
golden: a @ b
inputs: [a, b]
shapes: [[24, 24]]
variants: [wide, offset]
kernels:
  ok_admits_it: {python: "auto.py:tfloat32_matmul", tolerance: {compute: tfloat32}}
  mismatch_hides_it: auto.py:tfloat32_matmul
  mismatch_worse: {python: "a.to(torch.float8_e5m2).float() @ b", tolerance: {compute: tfloat32}}
---
op: subnormals
golden: x.clone()
shapes: [[300]]
variants: [tiny]
kernels:
  ok_keeps: x + 0
  ok_flushes: &flush x * (x.abs() >= 2**-126)
  mismatch_forbidden: {python: *flush, tolerance: {subnormals: exact}}
  mismatch_flushes_normals: x * (x.abs() >= 2**-100)
---
op: zeros
golden: -x
shapes: [[300]]
variants: [special]
kernels:
  ok_by_default: 0 - x
  ok_signed: {python: x * -1, tolerance: {signed_zero: true}}
  mismatch_sign: {python: 0 - x, tolerance: {signed_zero: true}}
---
op: complex_product
golden: x * y
inputs: [x, y]
shapes: [[300]]
dtypes: [complex64, complex128]
variants: [wide, tiny, transposed]
kernels:
  ok_by_parts: torch.complex(x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real)
  mismatch_conjugate: x * y.conj()
---
op: float8
golden: (x.float() / 3).to(torch.float8_e4m3fn)
inputs: {x: {domain: [-448, 448]}}
shapes: [[600]]
dtypes: [float32, float8_e4m3fn]
kernels:
  ok_reciprocal: (x.float() * (1 / 3)).to(torch.float8_e4m3fn)
  mismatch_two_bits: (x.float() / 3).to(torch.float8_e5m2).to(torch.float8_e4m3fn)
---
op: threshold
golden: x == 0.1  # in float64 no float32 equals 0.1, yet the golden's own answer is right too
inputs: {x: {values: [0.1, 0.2]}}
shapes: [[8]]
kernels:
  ok: x == 0.1
  mismatch: x >= 0.1
---
op: integers
golden: x + y
inputs: [x, y]
shapes: [[4, 75]]
dtypes: [int64]
variants: all
kernels:
  ok: y + x
  mismatch_through_float: (x.double() + y.double()).long()
  mismatch_32_bits: (x.int() + y.int()).long()
---
op: square
golden: x * x
shapes: [[5, 8]]
dtypes: [float32, bfloat16]
variants: [grad]
kernels:
  ok: {python: "auto.py:Square", args: "x, 2, False"}
  mismatch_slope: {python: "auto.py:Square", args: "x, 2.5, False"}
  mismatch_dense_upstream: {python: "auto.py:Square", args: "x, 2, True"}
  exception_no_backward: x.detach() ** 2
---
op: symptoms
golden: torch.sin
shapes: [[6, 40]]
variants: []
kernels:
  ok: torch.cos(x.double() - math.pi / 2).float()
  mismatch_sign: -x.sin()
  mismatch_factor: x.sin() * 1.02
  mismatch_shift: x.sin().flatten().roll(1).view(6, 40)
  mismatch_row: x.sin() + (torch.arange(6) == 2)[:, None]
  mismatch_columns: x.sin() + torch.arange(40) % 2
  mismatch_half: x.sin().half().float()
  mismatch_large: x.clamp(max=1).sin()
---
op: blend
golden: (1 - w) * a + w * b
inputs: {a: {}, b: {}, w: {domain: [0.1, 0.9]}}
shapes: [[37]]
variants: [inf]
kernels:
  ok_by_difference: a + w * (b - a)
  mismatch_saturates: ((1 - w) * a + w * b).clamp(-3e38, 3e38)
---
op: plus
golden: a + b
inputs: [a, b]
shapes: [[37]]
variants: [inf]
kernels:
  ok: b + a
  mismatch_nan_for_inf: a + b + 0 * a
---
op: branch
golden: F.leaky_relu(x, 0.5) * y
inputs: [x, y]
shapes: [[37]]
variants: [grad+nan]
kernels:
  ok_other_side: torch.where(x <= 0, x * 0.5, x) * y
  mismatch_drops_nan: (F.leaky_relu(x, 0.5) * y.nan_to_num()).where(~y.isnan(), nan)
---
op: long_sum
golden: x.sum(-1)
shapes: [[2, 300000]]
dtypes: [bfloat16]
variants: [exact]
kernels:
  ok: x.flip(-1).float().sum(-1).to(x.dtype)
  mismatch_drops_an_inner_term: (x.float().sum(-1) - x[:, 123456]).to(x.dtype)
---
op: long_product
golden: a @ b
inputs: {a: {shape: [2, 100000]}, b: {shape: [100000, 3]}}
dtypes: [bfloat16]
variants: [exact]
kernels:
  ok: (a.float() @ b.float()).to(a.dtype)
  mismatch_drops_an_inner_term: (a.float() @ b.float() - a[:, 4321, None] * b[4321]).to(a.dtype)
---
op: unpack
golden: (words >> 20 & 15) * scale
inputs: {words: {dtype: int32}, scale: {}}
shapes: [[64]]
variants: []
kernels:
  ok: words.div(2**20, rounding_mode="floor") % 16 * scale
  mismatch_other_field: (words >> 24 & 15) * scale
---
op: small_counts
golden: x * counts
inputs: {x: {}, counts: {dtype: int32}}
shapes: [[64]]
variants: []
kernels:
  ok_only_for_small_integers: x * counts.to(torch.int8)
---
op: float8_subnormals
golden: x.float().sum(-1)
shapes: [[4, 64]]
dtypes: [float8_e4m3fn]
variants: [tiny]
kernels:
  ok: x.float().flip(-1).sum(-1)
  mismatch_flushes: x.float().where(x.float().abs() >= 2**-6, 0).sum(-1)
