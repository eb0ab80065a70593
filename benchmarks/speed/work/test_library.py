import importlib

import goldens
import pytest
import torch
from cases import DEVICE, LIBRARY, LIBRARY_DTYPES, LIBRARY_INPUTS, LIBRARY_SIZES, POSITIVE, POSITIVE_OPS

library = importlib.import_module(LIBRARY)


# Sizes vary fastest, so that xdist mostly gives the cases of one op and dtype to one worker.
@pytest.mark.parametrize("sizes", LIBRARY_SIZES, ids=lambda sizes: "x".join(map(str, sizes.values())))
@pytest.mark.parametrize(("op", "dtype"), [(op, dtype) for op, dtypes in LIBRARY_DTYPES.items() for dtype in dtypes])
def test_op(op, dtype, sizes):
    torch.manual_seed(0)
    dtype = getattr(torch, dtype)
    shapes = [[sizes.get(size, size) for size in shape] for shape in LIBRARY_INPUTS[op].values()]
    inputs = [torch.empty(shape, dtype=dtype, device=DEVICE) for shape in shapes]
    inputs = [x.uniform_(*POSITIVE) if op in POSITIVE_OPS else x.normal_() for x in inputs]
    expected = getattr(goldens, op)(*(x.double() for x in inputs))
    # A few roundings, and those of a float32 sum along a row.
    tolerance = {"rtol": max(4 * torch.finfo(dtype).eps, 1e-5), "atol": 1e-6 * sizes["N"] + torch.finfo(dtype).eps}
    torch.testing.assert_close(getattr(library, op)(*inputs), expected.to(dtype), **tolerance)
