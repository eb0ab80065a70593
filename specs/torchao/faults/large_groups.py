"""triton_mixed_mm looks for a tile's scales at k * stride // group_size, which is wrong unless k starts a group."""

import torch
from torchao.prototype.hqq import triton_mixed_mm

torch.set_default_device("cuda")
x, codes = torch.ones(16, 512).half(), torch.full((256, 256), 0x11, dtype=torch.uint8)  # every weight is 1
scales = torch.tensor([1.0, 2.0, 0.0]).half()[:, None].repeat(1, 256)[:2]  # the row of zeros keeps its reads in bounds
out = triton_mixed_mm(x, codes, scales, torch.zeros(3, 256).half()[:2], group_size=256)
print(f"it gives {out.unique().tolist()}; 256 ones and 256 twos add up to 768")
