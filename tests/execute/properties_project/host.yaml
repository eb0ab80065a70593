op: row_sum
golden: x.sum(-1)
shapes: [[8, 64]]
variants: []
properties: [deterministic, batch_invariant, capturable]
where: kernel != 'even' or x.shape[0] % 2 == 0
kernels:
  ok: host.py:row_sum
  any_order: {python: host.py:row_sum_in_any_order, properties: deterministic}
  split: host.py:row_sum_split_if_few_rows
  even: host.py:row_sum_of_even_batches
  one_row: host.py:row_sum_wrong_for_one_row
  wrong: x.sum(-1) + 1
---
op: column_sum
golden: x.sum(0)
shapes: [[8, 64]]
variants: []
properties: batch_invariant
kernel: host.py:column_sum
---
op: scale
golden: x * w
inputs: {x: {shape: [M, N]}, w: {shape: [N]}}
shapes: [{M: 32, N: 32}]
variants: [grad]
properties: [deterministic, batch_invariant]
kernels: {ok: host.py:scale, any_order: host.py:scale_with_any_order_backward}
---
op: double
golden: x * 2
shapes: [[3, 5]]
variants: []
properties: opcheck
kernels:
  ok: host.py:double
  wrong_fake: host.py:double_with_wrong_fake
  no_op: x + x
  in_function: {python: host.py:double_in_function, variants: grad}
  in_backward: {python: host.py:wrong_fake_in_backward, variants: grad}
---
op: log
golden: torch.log
shapes: [[3, 5]]
variants: []
properties: opcheck
kernel: host.py:log
---
op: positive
golden: x.relu()
outputs: {out: {defined: x > 0}}
shapes: [[8, 4]]
variants: []
properties: [deterministic, batch_invariant]
kernel: host.py:positives
