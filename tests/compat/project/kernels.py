import hashlib
from pathlib import Path

import torch


def noted(label, *tensors):
    """Adds a digest of its inputs to data.txt. Floats count with 4 bits: later ones may depend on the processor."""
    seen = []
    for t in tensors:
        values = (torch.view_as_real(t) if t.is_complex() else t).detach()
        if values.is_floating_point():
            mantissa, exponent = values.double().frexp()
            values = torch.stack([(mantissa * 16).round(), exponent.where(mantissa.isfinite(), 0)])
        seen.append((t.stride() if t.numel() else (), t.data_ptr() % 16, values.tolist()))
    shapes = ",".join("x".join(map(str, t.shape)) for t in tensors)
    with Path("data.txt").open("a") as file:
        print(label, tensors[0].dtype, shapes, hashlib.sha256(repr(seen).encode()).hexdigest()[:8], file=file)
    return tensors[0].clone()


class Doubled(torch.nn.Linear):
    """Its result is right, and its gradient is twice too large."""

    def forward(self, x):
        return super().forward(2 * x - x.detach())


def leaves_tail(x, out, BLOCK):
    whole = len(x) // BLOCK * BLOCK
    out[:whole] = x[:whole].relu()


def mutates(x):
    return x.relu_().clone()


def raises(x):
    print("about to raise")
    raise ValueError("no")
