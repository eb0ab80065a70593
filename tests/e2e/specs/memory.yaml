op: copy
golden: x.clone()
shapes: [[37]]
variants: [nan]
kernels:
  ok: {c: "memory.c:copy", args: &args "x, out, x.numel()"}
  unwritten_tail: {c: "memory.c:tail", args: *args}
  overrun_after: {c: "memory.c:after", args: *args}
  overrun_before: {c: "memory.c:before", args: *args}
  overread_used: {c: "memory.c:used", args: *args, variants: []}
  overread_discarded: {c: "memory.c:discarded", args: *args}
  mutated_raw: {c: "memory.c:raw", args: *args}
---
op: allocate
golden: x * 2
shapes: [[37]]
variants: []
kernels:
  ok: memory.py:filled
  unwritten_last: memory.py:last_left
  unwritten_accumulator: memory.py:accumulator
  overrun_empty: memory.py:spills
  ok_through_backward: memory.py:through_backward
  ok_moved: x.set_(x.clone()) * 2
  mutated_in_place: x.mul_(2)
  mutated_data: memory.py:new_data
  shape_extra_axis: x[None] * 2
  dtype_wider: x.double() * 2
  exception_raises: x[37]
---
op: scratch
golden: x * 2
inputs: {x: {scratch: true}}
shapes: [[37]]
variants: [strided]
kernels:
  ok_in_place: x.mul_(2)
  ok_reshaped: x.unsqueeze_(0)[0] * 2
  ok_new_data: memory.py:new_data
---
op: in_place
golden: x.add_(y)
inputs: [x, y]
outputs: [x]
shapes: [[5, 8]]
variants: [layouts]
kernels:
  ok: x.add_(y)
  mismatch_on_a_copy: x.contiguous().add_(y)
  mutated_other: x.copy_(y.data.contiguous().add_(x))
---
op: list_attr
golden: x.flip(dim)
shapes: [[3, 5], [2, 3, 4]]
attrs: {dim: [[0, -1]]}
variants: []
kernels:
  ok_pops: x.flip(dim.pop()).flip(dim.pop())
  mismatch_drops: "lambda x, dim: (dim.pop(), x.flip(dim))[1]"
---
op: history
golden: memory.py:scaled
shapes: [[37]]
dtypes: [float32, float16]
attrs: {scale: [1.1, 3.3]}
variants: []
kernels:
  ok_cached: memory.py:cached
  unstable_shared_buffer: memory.py:shared_buffer
  unstable_by_address: memory.py:by_address
  unstable_forgets_attr: memory.py:forgets_attr
  unstable_first_dtype: memory.py:first_dtype
