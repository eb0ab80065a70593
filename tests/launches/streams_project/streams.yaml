op: forward
golden: 2 * x
shapes: [[64], [1000], [4096], [100000]]
dtypes: [float32]
variants: []
where: variant == "base"
kernels:
  right_current: streams.py:right_current
  right_own_stream: streams.py:right_own_stream
  right_default_stream: streams.py:right_default_stream
  right_synchronizes: streams.py:right_synchronizes
  default_stream: streams.py:default_stream
  default_stream_after_a_wait: streams.py:default_stream_after_a_wait
  not_waiting: streams.py:not_waiting
  not_joined: streams.py:not_joined
---
op: backward
golden: 2 * x
shapes: [[64], [1000]]
dtypes: [float32]
variants: [grad]
where: (variant == "base" or variant == "grad") and variant != "sizes" and variant != "many"
kernels:
  right_backward: streams.py:RightBackward
  default_stream_backward: streams.py:DefaultStreamBackward
