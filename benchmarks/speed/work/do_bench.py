"""Print, as JSON, the median seconds that `triton.testing.do_bench` finds for each kernel of the timer benchmark."""

import json

import kernels
import torch
import triton
from cases import TIMER_COUNTS


def medians(count):
    x, y = torch.randn(count, device="cuda"), torch.randn(count, device="cuda")
    out = torch.empty_like(x)
    launches = {
        "triton": lambda: kernels.add[(triton.cdiv(count, 2048),)](x, y, out, count, BLOCK=2048),
        "torch": lambda: torch.add(x, y),
        "in_place": lambda: x.add_(y),
    }
    launches["triton"]()
    torch.testing.assert_close(out, x + y)
    return {name: triton.testing.do_bench(launch, return_mode="median") / 1000 for name, launch in launches.items()}


print(json.dumps({count: medians(count) for count in TIMER_COUNTS}))
