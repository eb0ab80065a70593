op: row_sum
description: A CUDA kernel, compiled by NVRTC. Skipped without an NVIDIA GPU.
golden: x.sum(-1)
inputs: {x: {shape: [M, N]}}
kernel:
  cuda: "row_sum.cu:row_sum<{dtype}>"
  args: x, out, N
  grid: M
  block: THREADS
  shared: THREADS * 4
config: {THREADS: [32, 256]}
shapes: [{M: 1, N: 7}, {M: 33, N: 256}, {M: 5, N: 10007}]
dtypes: floats
variants: all
