"""Faults that only the whole output shows, and the resolution that a pass reports."""

import math

import pytest
import torch

generator = torch.Generator().manual_seed(0)
A, B = torch.randn(8, 4096, generator=generator), torch.randn(4096, 16, generator=generator)
SCALES = {torch.float32: 1e-5, torch.float16: 1.5e-3, torch.bfloat16: 1e-2}
OPS = {
    "elementwise": lambda a, b: a.sigmoid() * a,
    "norm": lambda a, b: a * a.square().mean(-1, True).rsqrt(),
    "softmax": lambda a, b: a.softmax(-1),
    "sum": lambda a, b: b.sum(0),
    "matmul": torch.matmul,
}


def scaled(op, by):
    return lambda a, b: (op(a.double(), b.double()) * (1 + by)).to(a.dtype)


@pytest.mark.parametrize("dtype", SCALES, ids=str)
@pytest.mark.parametrize("op", OPS)
def test_a_uniform_error_fails_from_the_resolution_on(op, dtype, compare, passes):
    golden, inputs = scaled(OPS[op], 0), [A.to(dtype), B.to(dtype)]
    resolution = compare(golden, golden, inputs).resolutions["out"]
    assert resolution < SCALES[dtype]
    assert not passes(golden, scaled(OPS[op], SCALES[dtype]), inputs)
    assert not passes(golden, scaled(OPS[op], -1.5 * resolution), inputs)
    assert passes(golden, scaled(OPS[op], resolution / 3), inputs)


def test_the_message_tells_the_factor(compare):
    assert "is 1% too large throughout" in compare(
        torch.matmul, scaled(torch.matmul, 0.01), [A.bfloat16(), B.bfloat16()]
    )


def blocked(a, b, size, held):
    total = a.new_zeros(len(a), b.size(1), dtype=held)
    for left, right in zip(a.float().split(size, 1), b.float().split(size), strict=True):
        total = (total + left @ right).to(held)
    return total.to(a.dtype)


def test_a_narrow_accumulator_fails_and_a_narrow_workspace_passes(passes):
    inputs = [A.bfloat16(), B.bfloat16()]
    assert passes(torch.matmul, lambda a, b: blocked(a, b, 1024, torch.bfloat16), inputs)
    assert not passes(torch.matmul, lambda a, b: blocked(a, b, 32, torch.bfloat16), inputs)


def test_errors_that_each_lie_within_their_bound_fail_together(compare):
    def kernel(a, b):
        return (a.float() @ b.float() + torch.tensor([0.8, -0.8]).repeat(8)).to(a.dtype)

    assert "times the RMS error" in compare(torch.matmul, kernel, [A.bfloat16(), B.bfloat16()])


def test_a_narrow_compute_admits_the_accumulator_but_not_zeros(passes):
    inputs = [A.bfloat16(), B.bfloat16()]
    assert passes(torch.matmul, lambda a, b: blocked(a, b, 32, torch.bfloat16), inputs, compute="bfloat16")
    assert not passes(torch.matmul, scaled(torch.matmul, -0.5), inputs, compute="bfloat16")


def test_a_float8_cast_in_the_golden_does_not_open_the_bound(passes):
    def golden(a, b):
        return (a / 3).to(torch.float8_e4m3fn).to(a.dtype) @ b

    inputs = [A.bfloat16(), B.bfloat16()]
    assert passes(golden, lambda a, b: golden(a.float(), b.float()).bfloat16(), inputs)
    assert not passes(golden, lambda a, b: golden(a, b) * 0.8, inputs)


@pytest.mark.parametrize(("atol", "resolution"), [(1e-3, 1e-2), (1.0, math.inf), (1e9, math.inf)])
def test_a_tolerance_that_passes_zeros_has_no_resolution(atol, resolution, compare):
    counts = compare(torch.neg, torch.neg, [torch.tensor([0.01, 0.1])], form="close", atol=atol)
    assert counts.resolutions == {"out": pytest.approx(resolution)}


@pytest.mark.parametrize("tolerance", [{}, {"form": "close", "atol": 1e-2}])
def test_a_golden_that_is_zero_but_for_its_own_rounding_is_not_held_against_the_case(tolerance, compare):
    counts = compare(lambda x: (x - x.mean()).sum(), lambda x: x.new_zeros(()), [A], **tolerance)
    assert counts.resolutions == {}


def test_a_result_that_cancels_throughout_may_hold_one_residue(passes):
    def gradient(x, upstream):
        x = x.detach().requires_grad_()
        return torch.autograd.grad(x.softmax(-1), x, upstream)[0]

    def in_pairs(x, upstream):
        terms = x.softmax(-1) * upstream
        while terms.size(-1) > 1:
            terms = terms[:, ::2] + terms[:, 1::2]
        return x.softmax(-1) * (upstream - terms)

    for seed in range(4):
        draws = torch.Generator().manual_seed(seed)
        x = (torch.randn(1, 1024, generator=draws) * 2).bfloat16()
        upstream = torch.randn((), generator=draws).repeat(1, 1024).bfloat16()
        assert passes(gradient, in_pairs, [x, upstream])
    assert not passes(gradient, lambda x, upstream: x.softmax(-1) * upstream / 16, [x, upstream])


@pytest.mark.parametrize("rest", [0.0, math.nan, math.inf])
def test_a_few_scaled_values_fail_among_many_that_cannot_show_the_factor(rest, compare):
    x = torch.cat([A[0, :96], torch.full([4096], rest)]).half()
    golden, kernel = (scaled(lambda a, b: a * 0.3, by) for by in (0, 1.2e-3))
    assert "too large throughout" in compare(golden, kernel, [x, x])


def test_subnormals_may_be_as_many_places_off_as_other_values(passes):
    x = (A[0] * 2e-5).half()
    assert passes(torch.tanh, lambda x: (2 * torch.sigmoid(2 * x.float()) - 1).half(), [x])
    assert not passes(torch.tanh, lambda x: x + 2**-23 * A[1].sign().half(), [x])


SIDES = {
    "down": lambda x: torch.full_like(x, -math.inf),
    "up": lambda x: torch.full_like(x, math.inf),
    "towards zero": torch.zeros_like,
    "away from zero": lambda x: x * math.inf,
}


@pytest.mark.parametrize("side", SIDES)
def test_rounding_to_one_side_is_named(side, compare):
    def kernel(x):
        exact, nearest = x.double() / 3, x / 3
        other = nearest.nextafter(SIDES[side](x))
        return other.where((other - exact) * (nearest - exact) < 0, nearest)

    x = torch.cat([torch.tensor([math.nan, math.inf, 0]), A[0]]).half()
    assert f"is rounded {side}, not to the nearest" in compare(lambda x: x / 3, kernel, [x])
