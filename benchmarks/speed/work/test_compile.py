import kernels
import pytest
import torch
import torch.nn.functional as F
import triton
from cases import BLOCKS, COMPILE_SHAPES, DEVICE, FLOAT_DTYPES, WARPS

GOLDENS = {
    "add": torch.add,
    "silu": F.silu,
    "softmax": lambda x: x.softmax(-1),
    "rms_norm": lambda x: F.rms_norm(x, x.shape[-1:], eps=1e-5),
}


# Shapes vary fastest, so that xdist mostly gives the cases of one specialisation to one worker.
@pytest.mark.parametrize("shape", COMPILE_SHAPES, ids=str)
@pytest.mark.parametrize("warps", WARPS)
@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.parametrize("dtype", FLOAT_DTYPES)
@pytest.mark.parametrize("op", GOLDENS)
def test_op(op, dtype, block, warps, shape):
    torch.manual_seed(0)
    dtype = getattr(torch, dtype)
    inputs = [torch.randn(shape, dtype=dtype, device=DEVICE) for _ in range(2 if op == "add" else 1)]
    out = torch.empty_like(inputs[0])
    programs, n = (triton.cdiv(out.numel(), block), out.numel()) if op in ("add", "silu") else shape
    getattr(kernels, op)[(programs,)](*inputs, out, n, BLOCK=block, num_warps=warps)
    torch.testing.assert_close(out, GOLDENS[op](*(x.double() for x in inputs)).to(dtype))
