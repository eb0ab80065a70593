op: copy
golden: x
inputs: {x: {shape: [n]}}
shapes: [{n: 37}]
variants: []
requires: [triton]
kernels:
  right_by_name: {triton: launches.py:copy, grid: "cdiv(n, BLOCK)", config: {BLOCK: [16, 64], num_warps: [2]}, variants: [empty]}
  right_by_keyword: {triton: launches.py:copy, grid: ["cdiv(n, BLOCK)", 1], args: "x, out, BLOCK=8"}
  right_tuned: {triton: launches.py:tuned, grid: "cdiv(n, BLOCK)"}
  right_either: {triton: launches.py:either, grid: 1, args: "x, x.clone(), out"}
  right_through_table: launches.py:through_table
  right_through_view: launches.py:through_view
  unmasked_load: {triton: launches.py:unmasked_load, grid: 1}
  unmasked_store: {triton: launches.py:unmasked_store, grid: 1}
  reads_before: {triton: launches.py:reads_before, grid: 1}
  atomic_past_end: {triton: launches.py:atomic_past_end, grid: 1}
  far_store: {triton: launches.py:far_store, grid: 1}
  asserts: {triton: launches.py:asserts, grid: 1, config: {debug: [true]}}
  tuned_halves: {triton: launches.py:tuned_halves, grid: 1}
  wrapped_halves: launches.py:wrapped_halves
  right_reset: launches.py:with_reset
  no_reset: launches.py:without_reset
  bad_range: {triton: launches.py:bad_range, grid: 1}
  bad_grid: {triton: launches.py:copy, grid: "n / 8", config: {BLOCK: [8]}}
  no_block: {triton: launches.py:copy, grid: 1}
  stray_config: {triton: launches.py:tuned, grid: "cdiv(n, BLOCK)", config: {TILE: [64]}}
  tuned_and_given: {triton: launches.py:tuned, grid: 1, config: {BLOCK: [64]}}
  not_jit: {triton: launches.py:through_view, grid: 1}
  not_python: launches.py:copy
  asks_driver: asks_driver.py:copy
