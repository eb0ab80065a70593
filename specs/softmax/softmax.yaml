op: softmax
golden: torch.softmax(x, -1)
kernels:
  triton:
    triton: softmax.py:softmax
    grid: M
    args: x, out, N, x.stride(0), x.stride(1), next_pow2(N)
    config: {num_warps: [4]}
inputs:
  x: {shape: [M, N]}
shapes: [{M: 3, N: 10}, {M: 4, N: 128}, {M: 5, N: 781}, {M: 2, N: 4096}]
dtypes: [floats]
variants: all
