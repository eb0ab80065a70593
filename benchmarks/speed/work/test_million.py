import integers
import pytest
import torch
from cases import COLUMNS, FEW_ALPHAS, MILLION_DTYPES, ROWS


@pytest.mark.parametrize("alpha", FEW_ALPHAS)
@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("dtype", MILLION_DTYPES)
def test_add(dtype, rows, columns, alpha):
    x, y = (torch.randint(-1000, 1000, (rows, columns), dtype=getattr(torch, dtype)) for _ in range(2))
    torch.testing.assert_close(integers.add(x, y, alpha), torch.add(x, y, alpha=alpha))
