import integers
import pytest
import torch
from cases import INTEGER_DTYPES, INTEGER_OPS, ROWS, SMALL_COLUMNS


@pytest.mark.parametrize("columns", SMALL_COLUMNS)
@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("dtype", INTEGER_DTYPES)
@pytest.mark.parametrize("op", INTEGER_OPS)
def test_op(op, dtype, rows, columns):
    dtype = getattr(torch, dtype)
    limits = torch.iinfo(dtype)
    x, y = (torch.randint(limits.min, limits.max, (rows, columns), dtype=dtype) for _ in range(2))
    torch.testing.assert_close(getattr(integers, op)(x, y), getattr(torch, op)(x, y))
