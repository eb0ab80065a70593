op: total
golden: x.sum()
shapes: [[150]]
variants: []
properties: deterministic
kernels:
  atomic: {python: races.py:summed, args: "x, 'atomic'"}
  first_clears: {python: races.py:summed, args: "x, 'first_clears'"}
  load_and_store: {python: races.py:summed, args: "x, 'load_and_store'"}
  lock: {python: races.py:summed, args: "x, 'lock'"}
  lock_freed_by_a_store: {python: races.py:summed, args: "x, 'lock_freed_by_a_store'"}
  load_before_lock: {python: races.py:summed, args: "x, 'load_before_lock'"}
  own_lock: {python: races.py:summed, args: "x, 'own_lock'"}
  in_turn: {python: races.py:summed, args: "x, 'in_turn'"}
  look_back: {python: races.py:summed, args: "x, 'look_back'"}
  last_done: {python: races.py:summed, args: "x, 'last_done'"}
  last_by_id: {python: races.py:summed, args: "x, 'last_by_id'"}
  counts_too_early: {python: races.py:summed, args: "x, 'counts_too_early'"}
---
op: split_k
golden: a @ b
inputs: {a: {shape: [32, 64]}, b: {shape: [64, 16]}}
variants: []
kernels:
  atomic: {python: races.py:matmul, args: "a, b, False"}
  first_stores: {python: races.py:matmul, args: "a, b, True"}
---
op: step
golden: x + step
inputs: {x: {shape: [40]}, step: {shape: [], scratch: true}}
variants: []
kernels:
  reads: {triton: races.py:add_step, grid: 3, args: "x, step, out, 40, False"}
  last_bumps: {triton: races.py:add_step, grid: 3, args: "x, step, out, 40, True"}
---
op: double
golden: 2 * x
shapes: [[35]]
variants: []
kernels:
  same_values: {python: races.py:doubled, args: "x, 'same_values'"}
  spills: {python: races.py:doubled, args: "x, 'spills'"}
  unread_scratch: {python: races.py:doubled, args: "x, 'unread_scratch'"}
  discarded_read: {python: races.py:doubled, args: "x, 'discarded_read'"}
  second_launch: {python: races.py:doubled, args: "x, 'second_launch'"}
---
op: scatter
golden: races.py:last_wins
inputs: {x: {shape: [12]}, index: {shape: [12], dtype: int64, domain: [0, 3]}}
variants: []
kernels:
  any_winner: {triton: races.py:scatter, grid: 12, args: "x, index, out.zero_(), False"}
---
op: index_add
golden: x.new_zeros(4).index_add(0, index, x)
inputs: {x: {shape: [12]}, index: {shape: [12], dtype: int64, domain: [0, 3]}}
variants: []
kernels:
  load_and_store: {triton: races.py:scatter, grid: 12, args: "x, index, out.zero_(), True"}
---
op: grid
golden: x.clone()
shapes: [[1]]
variants: []
kernels:
  axis1: {triton: races.py:copy_first, grid: "1, 65536"}
  axis2: {triton: races.py:copy_first, grid: "1, 1, 65536"}
  within: {triton: races.py:copy_first, grid: "2, 2, 2"}
  traced: {python: races.py:traced_copy, properties: opcheck}
---
op: row_sum
golden: x.sum(-1)
shapes: [[4, 64]]
variants: []
properties: [deterministic, batch_invariant]
kernels:
  plain: races.py:row_sums
  by_lane: {python: races.py:row_sums, args: "x, by_lane=True"}
  more_warps: {python: races.py:row_sums, args: "x, more_warps=2"}
---
op: tiles
golden: a @ b
inputs: {a: {shape: [M, 64]}, b: {shape: [64, 16]}}
shapes: [{M: 20}]
variants: []
properties: batch_invariant
kernels:
  fixed: {triton: races.py:tiled, grid: "cdiv(M, 16)", args: "a, b, out, M, 16"}
  by_batch: {triton: races.py:tiled, grid: "cdiv(M, 16)", args: "a, b, out, M, 16 if M > 16 else 32"}
