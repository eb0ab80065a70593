op: sum
golden: x.sum(-1)
inputs: {x: {shape: [M, N]}}
shapes: [{M: 2, N: 100}, {M: 3, N: 128}, {M: 4, N: 300}]
dtypes: [float32]
variants: []
kernels:
  right: {cuda: "sums.cu:sum<0>", args: "x, out, N", grid: M, block: 64, shared: 256}
  no_barrier: {cuda: "sums.cu:sum<1>", args: "x, out, N", grid: M, block: 64, shared: 256}
  past_row: {cuda: "sums.cu:sum<2>", args: "x, out, N", grid: M, block: 64, shared: 256}
  past_shared: {cuda: "sums.cu:sum<3>", args: "x, out, N", grid: M, block: 64, shared: 256}
  any_writer: {cuda: "sums.cu:sum<4>", args: "x, out, N", grid: M, block: 64, shared: 256}
  right_triton: sums.py:right
  unmasked_triton: sums.py:unmasked
