op: forms
golden: x * 3
inputs: {x: {values: {uniform: [1, 1.3]}}}
shapes: [[100]]
variants: []
kernels:
  ok_exact: {python: 3 * x, tolerance: exact}
  mismatch_exact: {python: &ulp_off "torch.nextafter(x * 3, x)", tolerance: exact}
  ok_ulp: {python: *ulp_off, tolerance: {ulp: 1}}
  mismatch_ulp: {python: "torch.nextafter(torch.nextafter(x * 3, x), x)", tolerance: {ulp: 1}}
  ok_rtol: {python: x * 3.002, tolerance: {rtol: 1e-3, atol: 0}}
  mismatch_rtol: {python: x * 3.004, tolerance: {rtol: 1e-3, atol: 0}}
  ok_atol: {python: x * 3 + 0.009, tolerance: {rtol: 0, atol: 0.01}}
  mismatch_atol: {python: x * 3 + 0.011, tolerance: {rtol: 0, atol: 0.01}}
  ok_torch: {python: x * 3 + 1e-5, tolerance: torch}
  mismatch_torch: {python: x * 3 + 2e-5, tolerance: torch}
  ok_by_dtype: {python: x * 3.002, tolerance: {float32: {rtol: 1e-3, atol: 0}, default: exact}}
  mismatch_by_dtype: {python: x * 3.002, tolerance: {float16: {rtol: 1e-3, atol: 0}, default: exact}}
---
op: unpromoted
golden: {python: x + 1e8 - 1e8, promote: false}
shapes: [[100]]
variants: []
tolerance: exact
kernels:
  ok_same_steps: x + 1e8 - 1e8
  mismatch_true_value: x.clone()
---
op: rejects
golden: torch.dot
inputs: [x, y]
shapes: [{x: [3], y: [4]}]
variants: []
raises: RuntimeError
kernels:
  ok: torch.dot
  exception_accepts: x @ y[:3]
  exception_other: x[4]
  mutated_first: x.zero_() @ y
---
op: no_golden
outputs: {out: {shape: [8], dtype: float32, check: ["out >= 0", "out < 1"]}}
shapes: [[8]]
variants: []
kernels:
  ok: torch.rand(8)
  shape_empty: torch.rand(0)
  dtype_integers: torch.zeros(8, dtype=torch.int8)
---
op: compare
inputs: [x]
outputs:
  out:
    check:
      - out.shape == (3, 5) and out.stride() in [(5, 1)]
      - out.dtype in {"fp16", "bf16"} and dtype != "half"
      - '"float" in str(out.dtype)'
shapes: [[3, 5]]
dtypes: [bfloat16]
variants: []
kernels:
  ok: x + 1
  mismatch_transposed: x.T + 1
---
op: padded
inputs: [x]
outputs: {out: {check: "len(out) % BLOCK == 0 and kernel != 'mismatch_by_name'"}}
shapes: [[5]]
config: {BLOCK: [4]}
variants: []
kernels:
  ok: F.pad(x, (0, -len(x) % BLOCK))
  mismatch_unpadded: x + 0
  mismatch_by_name: F.pad(x, (0, 3))
---
op: whole_forms
golden: x * 3
inputs: {x: {values: {uniform: [1, 1.3]}}}
shapes: [[1000]]
variants: []
kernels:
  ok_rms: {python: x * 3.012, tolerance: {rms: 0.005}}
  mismatch_rms: {python: x * 3.018, tolerance: {rms: 0.005}}
  mismatch_rms_nan: {python: "(x * 3).index_fill(0, torch.tensor(7), nan)", tolerance: {rms: 0.005}}
  ok_cosine: {python: x * 4, tolerance: {cosine: 0.999}}
  mismatch_cosine: {python: x.flip(0) * 3, tolerance: {cosine: 0.999}}
  mismatch_cosine_zeros: {python: x * 0, tolerance: {cosine: 0.999}}
  ok_may_miss: {python: x * 3 + (torch.arange(1000) < 10), tolerance: {rtol: 1e-5, may_miss: 0.01}}
  ok_may_miss_under_auto: {python: x * 3 + (torch.arange(1000) < 10), tolerance: {may_miss: 0.01}}
  mismatch_may_miss: {python: x * 3 + (torch.arange(1000) < 11), tolerance: {rtol: 1e-5, may_miss: 0.01}}
  mismatch_may_miss_nan: {python: "(x * 3).index_fill(0, torch.tensor(7), nan)", tolerance: {may_miss: 0.01}}
  ok_ascend: {python: x * 3 * (1 + 1e-4), tolerance: ascend}
  mismatch_ascend_mean: {python: x * 3 * (1 + 1.4e-4), tolerance: ascend}
  mismatch_ascend_worst: {python: x * 3 * (1 + 1.4e-3 * (torch.arange(1000) == 7)), tolerance: ascend}
---
op: torch_error
golden: x + 64 - 64  # in float16 it is up to 1/32 off
inputs: {x: {values: {uniform: [1, 2]}}}
shapes: [[1000]]
dtypes: [float16]
variants: []
tolerance: {torch_error: 2}
kernels:
  ok: x + 0.058
  mismatch: x + 0.068
