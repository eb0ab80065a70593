# A suite named `without` lacks the setting that is being tested, and shows that nothing else finds the fault.
op: paged
golden: ops.py:paged_attention
kernel: ops.py:batched_attention
inputs:
  q: {shape: [len(LENS), D]}
  k_cache: {shape: [table.numel() + 2, 4, D], paged: table}
  v_cache: {shape: k_cache.shape, paged: table}
  table: {pages: LENS, page_size: 4, shared: true}
  lens: {lengths: LENS}
shapes: [{LENS: [9, 30, 14], D: 8}]
where: min(LENS) > 0 and D > 0
config: {fault: [none, consecutive_pages, zero_weight, one_owner]}
variants: [skewed, ragged]
suites:
  with: {}
  without: {inputs: {k_cache: {paged: null}, v_cache: {paged: null}, table: {shared: false}}, variants: []}
---
op: segments
golden: ops.py:segment_sums
kernel: ops.py:chunked_sums
inputs:
  x: {shape: [sum(LENS)]}
  offsets: {offsets: LENS, chunk: 8}
shapes: [{LENS: [5, 19, 2]}]
config: {fault: [none, reads_before_testing, last_chunk_by_remainder]}
suites: {with: {variants: ragged}, without: {variants: []}}
---
op: scatter
golden: ops.py:scatter
kernel: ops.py:scatter
inputs:
  cache: {shape: [N]}
  x: {shape: [T]}
  slots: {shape: [T], indices: N, distinct: true, pad: -1}
shapes: [{N: 40, T: 9}]
config: {fault: [none, writes_padding]}
variants: skewed
suites: {with: {}, without: {inputs: {slots: {pad: null}}}}
---
op: routing
golden: {python: "ops.py:expert_loads", args: "experts, E"}
kernel: {python: "ops.py:expert_loads", args: "experts, E"}
inputs: {experts: {shape: [T, 2], indices: E, distinct: row}}
shapes: [{T: 40, E: 8}]
config: {fault: [none, capacity]}
suites: {with: {variants: values}, without: {variants: []}}
---
op: permutation
golden: x[order]
kernel: ops.py:gather
inputs: {x: {shape: [N]}, order: {shape: [N], indices: N, distinct: true}}
shapes: [{N: 20}]
config: {fault: [none, slices_a_range]}
variants: []
suites: {with: {}, without: {inputs: {order: {distinct: null}}}}
---
op: sorted
golden: ids.bincount(minlength=5)
kernel: ops.py:runs
inputs: {ids: {shape: [30], indices: 5, sorted: true}}
config: {fault: [none, forgets_last]}
suites: {with: {}, without: {inputs: {ids: {sorted: null}}}}
---
op: w4a16
golden: x @ _w.T
kernel: ops.py:w4a16
inputs:
  x: {shape: [3, K]}
  _w: {shape: [5, K]}
  w: {quantize: _w, format: uint4, block: 16, dtype: int32}
  scales: {scale_of: w}
  zeros: {zero_of: w}
shapes: [{K: 64}]
dtypes: [float16]
config: {fault: [none, high_first, first_scale, zero_is_8]}
variants: [wide, tiny, negative, special]
---
op: int4
golden: _w.clone()
kernel: ops.py:int4
inputs:
  _w: {shape: [8, 32]}
  w: {quantize: _w, format: int4, block: row}
  scale: {scale_of: w}
config: {fault: [none, minus_8]}
variants: []
suites:
  with: {}
  without:
    golden: {python: "ops.py:int4", args: "w, scale, 'none'"}
    inputs:
      w: {quantize: null, format: null, block: null, shape: [8, 16], values: {python: "ops.py:symmetric_int4"}}
      scale: {scale_of: null, shape: [8, 1]}
---
op: mxfp4
golden: _w.clone()
kernel: ops.py:mxfp4
inputs:
  _w: {shape: [3, 64]}
  w: {quantize: _w, format: float4_e2m1, block: 32}
  scales: {scale_of: w, dtype: uint8}
config: {fault: [none, no_subnormal, bias]}
variants: [wide]
---
op: block_fp8
golden: _w.clone()
kernel: ops.py:block_fp8
inputs:
  _w: {shape: [20, 24]}
  w: {quantize: _w, format: float8_e4m3fn, block: [8, 8], partial: true}
  scales: {scale_of: w}
config: {fault: [none, transposed_scales, top_exponent_is_nan]}
variants: [tiny]
suites:
  with: {}
  without:
    golden: {python: "ops.py:block_fp8", args: "w, scales, 'none'"}
    inputs:
      w: {quantize: null, format: null, block: null, partial: null, shape: [20, 24], dtype: float8_e4m3fn}
      scales: {scale_of: null, shape: [3, 3]}
---
op: finite
golden: x.amax(-1)
kernel: ops.py:row_max
inputs: {x: {finite: true}}
shapes: [[4, 30]]
config: {fault: [none, starts_at_zero]}
variants: [inf, nan, special, negative]
suites: {with: {}, without: {inputs: {x: {finite: null}}}}
---
op: sums_to_one
golden: p[..., -1].double()
kernel: ops.py:last_share
inputs: {p: {normalize: sum}}
shapes: [[4, 10]]
tolerance: {atol: 1e-6}
config: {fault: [none, drops_a_term]}
variants: [values, expanded]
suites: {with: {}, without: {inputs: {p: {normalize: null}}, variants: []}}
---
op: unit_length
golden: (a * b).sum(-1)
kernel: ops.py:cosine
inputs: {a: {normalize: l2}, b: {normalize: l2}}
shapes: [[4, 10]]
tolerance: {atol: 1e-6}
config: {fault: [none, not_halved]}
variants: [wide, special]
suites: {with: {}, without: {inputs: {a: {normalize: null}}, variants: []}}
---
op: garbage
golden: (x * (torch.arange(x.size(1)) < lens[:, None])).sum(1)
kernel: ops.py:masked_sum
inputs:
  x: {shape: [len(LENS), max(LENS)], garbage: "torch.arange(max(LENS)) >= lens[:, None]"}
  lens: {lengths: LENS}
shapes: [{LENS: [3, 20]}]
config: {fault: [none, multiplies]}
variants: [strided, transposed]
suites: {with: {}, without: {inputs: {x: {garbage: null}}}, finite: {inputs: {x: {finite: true}}}}
---
op: one_row
golden: x.softmax(-1)
kernel: ops.py:softmax
shapes: [[4, 10]]
config: {fault: [none, one_maximum]}
suites:
  with: {variants: one_row}
  vary: {variants: offset, inputs: {x: {vary: row}}}
  without: {variants: offset}
---
op: number
golden: x * alpha
kernel: ops.py:scaled
inputs: {x: {}, alpha: {number: float, values: {uniform: [1, 2]}}}
shapes: [[10]]
config: {fault: [none, drops_sign]}
suites: {with: {variants: values}, without: {variants: []}}
---
op: list
golden: torch.stack([x.square().sum() for x in xs])
kernel: ops.py:norms
inputs: {xs: {list: SIZES}}
shapes: [{SIZES: [30, 7]}, {SIZES: [[3, 4], [], [7]]}]
config: {fault: [none, first_size]}
suites: {with: {variants: [ragged, strided, nan]}, without: {variants: []}}
---
op: paged_batches
golden: ops.py:paged_attention
kernel: ops.py:by_sequence
inputs:
  q: {shape: [len(LENS), 8]}
  k_cache: {shape: [table.numel() + 2, 4, 8], paged: table}
  v_cache: {shape: k_cache.shape, paged: table}
  table: {pages: LENS, page_size: 4, shared: true}
  lens: {lengths: LENS}
shapes: [{LENS: [30, 9, 14]}]
config: {fault: [none, last_bit_depends_on_batch]}
properties: [batch_invariant]
variants: []
