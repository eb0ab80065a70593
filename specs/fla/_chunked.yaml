op: _chunked
requires: [fla, cuda]
# Finite values only: a chunk's masked product spreads a NaN to earlier tokens, which the recurrence does not.
# The limit keeps the state and the output, which the kernels round to 16 bits, within the range of float16.
inputs:
  q: {shape: [B, T, H, 64], domain: [-4, 4]}
  k: {shape: [B, T, H, 64], domain: [-4, 4]}
  v: {shape: [B, T, H, 64], domain: [-4, 4]}
outputs: [out, state]
# Two chunks of 64 tokens and a tail. Another H or head size would compile every kernel again.
shapes: [{B: 2, T: 150, H: 2}]
dtypes: [float16, bfloat16]
variants: [values, grad]
timeout: 300
