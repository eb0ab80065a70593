import mixed
import pytest
import torch
from cases import HALF_DTYPES, ROUNDING_INPUTS, ROUNDING_SIZES


def check(actual, expected):
    assert actual.dtype != expected.dtype
    rtol = 4 * torch.finfo(actual.dtype).eps
    torch.testing.assert_close(actual.double(), expected, rtol=rtol, atol=rtol * float(expected.abs().max()))


@pytest.mark.parametrize("grad", [False, True])
@pytest.mark.parametrize("n", ROUNDING_SIZES["N"])
@pytest.mark.parametrize("m", ROUNDING_SIZES["M"])
@pytest.mark.parametrize("dtype", HALF_DTYPES)
@pytest.mark.parametrize("op", ROUNDING_INPUTS)
def test_op(op, dtype, m, n, grad):
    torch.manual_seed(0)
    shapes = ([{"M": m, "N": n}.get(size, size) for size in shape] for shape in ROUNDING_INPUTS[op].values())
    inputs = [torch.randn(shape, dtype=getattr(torch, dtype), requires_grad=grad) for shape in shapes]
    wide = [t.detach().double().requires_grad_(grad) for t in inputs]
    actual, expected = getattr(mixed, op)(*inputs), getattr(mixed, f"{op}_reference")(*wide)
    check(actual.detach(), expected.detach())
    if grad:
        upstream = torch.randn_like(actual)
        actual.backward(upstream)
        expected.backward(upstream.double())
        for t, reference in zip(inputs, wide, strict=True):
            check(t.grad, reference.grad)
