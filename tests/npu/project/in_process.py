"""Prints what `assert_matches` says of each of some calls on the stand-in."""

import json

import torch

import opspec

torch.manual_seed(0)
x, weight = torch.randn(4, 8).to("npu"), torch.randn(8, 8).to("npu")
norm, workspace = torch.nn.BatchNorm1d(8).to("npu").eval(), torch.zeros(4, 8, device="npu")
CALLS = {
    "wide": (torch.clone, lambda x: (x + 2**20) - 2**20),
    "closure": (lambda x: x @ weight, lambda x: x @ weight),
    "buffers": (lambda x: (x - norm.running_mean) / (norm.running_var + norm.eps).sqrt(), norm),
    "workspace": (torch.clone, lambda x: [workspace.copy_(x), workspace.clone()][1]),
    "vendor": (lambda x: 2 * x, torch.ops.npu.twice),
}


def complaint(kernel, golden):
    try:
        opspec.assert_matches(kernel, golden, x, variants="strided", tolerance={"rtol": 1e-4, "atol": 1e-4})
    except AssertionError as error:
        return str(error)


said = {
    name: [complaint(kernel, golden), complaint(lambda x, kernel=kernel: kernel(x) * 1.01, golden)]
    for name, (kernel, golden) in CALLS.items()
}
# The values that a variant draws are made on the host, and the caller's lie on the device.
opspec.assert_matches(lambda x, weight: x @ weight, torch.matmul, (x, weight), variants=["values", "tail", "grad"])
print(json.dumps(said))
