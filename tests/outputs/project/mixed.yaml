op: mixed
golden: F.dropout(x.tanh(), 0.4).view(-1, 8).sum(-1)
random: {calls: 48}
shapes: [[32]]
kernel: {python: "kernels.py:summed_dropout", args: "x, seed, 'new_mask'"}
