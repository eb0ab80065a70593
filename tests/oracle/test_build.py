"""An oracle needs only a callable and tensors."""

import pytest
import torch

X = torch.randn(4, 50, generator=torch.Generator().manual_seed(0))


def test_the_golden_stays_in_float64_through_its_casts_to_float32(oracle_of):
    oracle = oracle_of(lambda x: (x.float() / 3).to(x.dtype), X.half())
    assert oracle.dtypes == {"out": torch.float16}
    assert torch.equal(oracle.reference.expected["out"], X.half().double() / 3)


def test_a_cast_to_a_narrower_dtype_is_part_of_the_op(oracle_of):
    assert torch.equal(oracle_of(lambda x: x.bfloat16().float(), X).reference.expected["out"], X.bfloat16().double())


def test_without_promotion_the_native_result_is_expected(oracle_of):
    assert torch.equal(oracle_of(lambda x: x / 3, X, promote=False).reference.expected["out"], X / 3)


def test_float64_answers_where_torch_lacks_the_dtype(oracle_of):
    oracle = oracle_of(torch.linalg.det, X[:, :4].half())
    assert (oracle.dtypes, oracle.reference.native) == ({"out": torch.float16}, {})


def test_the_golden_cannot_change_the_inputs(oracle_of):
    x = X.clone()
    oracle_of(torch.Tensor.zero_, x)
    assert torch.equal(x, X)


@pytest.mark.parametrize(
    ("function", "rounds"),
    [
        (torch.relu, False),
        (lambda x: x.sort().values.flip(0), False),
        (torch.exp, True),
        (lambda x: x.sum(-1), True),
        (lambda x: torch.from_numpy(x.numpy() / 3), True),
    ],
)
def test_probes_tell_whether_an_op_rounds(function, rounds, oracle_of):
    assert bool(oracle_of(function, X).rounding()) == rounds
