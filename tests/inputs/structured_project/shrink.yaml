op: paged
golden: ops.py:paged_attention
kernels:
  consecutive_pages: {python: "ops.py:batched_attention", config: {fault: consecutive_pages}}
  first_row_of_table: {python: "ops.py:batched_attention", config: {fault: first_row_of_table}}
inputs:
  q: {shape: [len(LENS), 2], vary: false}
  k_cache: {shape: [table.numel() + 2, 4, 2], paged: table, vary: false}
  v_cache: {shape: k_cache.shape, paged: table, vary: false}
  table: {pages: LENS, page_size: 4}
  lens: {lengths: LENS}
shapes: [{LENS: [37, 5, 130, 64, 18]}]
where: min(LENS) > 0
variants: []
---
op: doubled
golden: torch._foreach_mul_(xs, 2)
kernels: {last_tensor: "[x.mul_(2) for x in xs[:-1]] and None"}
inputs: {xs: {list: SIZES, vary: false}}
outputs: [xs]
shapes: [{SIZES: [5, 9, 3]}]
variants: []
