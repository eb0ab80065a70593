"""Outputs without NaN take a shorter way through the comparison, so one NaN must be noticed wherever it lies."""

import math

import pytest
import torch

from opspec.compare.mismatches import BLOCK, Mismatches
from opspec.compare.outputs import Counts, compare_output
from opspec.memory.poison import Role, word
from opspec.spec.op import Tolerance
from opspec.tensors import bits
from opspec.verdict import Stop

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64]
PLACES = [(1, 0), (37, 0), (37, 20), (37, 36), (BLOCK + 3, BLOCK - 1), (BLOCK + 3, BLOCK + 2)]


def with_nan(size, place, dtype, device):
    x = torch.linspace(-1, 1, size, device=device).to(dtype)
    x[place] = math.nan
    return x


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_nan_equals_only_the_goldens_nan(dtype, device):
    for size, place in PLACES:
        x = with_nan(size, place, dtype, device)
        assert Mismatches(x, x.clone()).count == 0
        assert Mismatches(x, x.nan_to_num()).places().tolist() == [place]
        assert Mismatches(x.nan_to_num(), x).places().tolist() == [place]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_poison_does_not_pass_for_the_goldens_nan(dtype, device, oracle_of):
    for size, place in PLACES:
        x = with_nan(size, place, dtype, device)
        oracle, unwritten = oracle_of(torch.clone, x), x.clone()
        compare_output("out", x.clone(), oracle, Tolerance(), Counts())
        bits(unwritten)[place] = word(Role.BLANK, dtype)
        with pytest.raises(Stop) as raised:
            compare_output("out", unwritten, oracle, Tolerance(), Counts())
        assert raised.value.verdict.kind == "unwritten"
