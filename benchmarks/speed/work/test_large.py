import kernels
import pytest
import torch
import triton
from cases import DEVICE, LARGE_COUNT, LARGE_REPEATS


@pytest.mark.parametrize("seed", range(LARGE_REPEATS))
def test_silu(seed):
    torch.manual_seed(seed)
    x = torch.randn(LARGE_COUNT, dtype=torch.float16, device=DEVICE)
    out = torch.empty_like(x)
    kernels.silu[(triton.cdiv(LARGE_COUNT, 2048),)](x, out, LARGE_COUNT, BLOCK=2048)
    torch.testing.assert_close(out, torch.nn.functional.silu(x.double()).half())
