op: cumsum
description: A kernel that is a program. It reads and writes raw .bin files, as a simulator or a board's driver would.
golden: x.cumsum(-1)
inputs: {x: {shape: [M, N]}}
kernel: {command: [python3, -S, cumsum.py, "{dtype}", "{N}", "{x}", "{out}"]}
requires: [python3]
shapes: [{M: 1, N: 9}, {M: 17, N: 300}]
dtypes: [float32, int64]
variants: [values, edges]
