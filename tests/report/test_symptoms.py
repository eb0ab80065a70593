"""What is said of a wrong tensor must hold for all of it."""

import math

import pytest
import torch

from opspec.compare import mismatches as marking
from opspec.compare.diagnose import symptoms
from opspec.compare.diagnose.evidence import mismatch
from opspec.compare.mismatches import Mismatches
from opspec.dtypes import ITEMSIZE
from opspec.memory.poison import Role, pattern


def drawn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def told(actual, expected, **inputs):
    left = Mismatches(actual, expected.double() if expected.is_floating_point() else expected)
    if actual.dtype == torch.float32:
        left.accept_within(lambda at: 1e-6 * left.expected[at].abs())
    return mismatch("out", left, inputs).verdict


def changed(t, at, value):
    t = t.clone()
    t[at] = value
    return t


X, ROWS = drawn(100_001), drawn(6, 40)
INTEGERS = (X[:64] * 100).long()
SEEN = {
    "is 1% too large throughout, by a constant factor of 1.01 ": (X * 1.01, X),
    "is off throughout, by a constant factor of 2 ": (X * 2, X),
    "is off by one factor for each row, 1.1 to 1.6": (ROWS * torch.linspace(1.1, 1.6, 6)[:, None], ROWS),
    "has the wrong sign": (-X, X),
    "is zero where the golden is not": (X * 0, X),
    "is rounded to bfloat16, though it is float32": (X.bfloat16().float(), X),
    "is off by one place: it holds the previous place's value": (X.roll(1), X),
    "holds the right values in the wrong places": (ROWS.t().reshape(6, 40), ROWS),
    "is too large by 1 ": (INTEGERS + 2**60 + 1, INTEGERS + 2**60),
    "loses NaN": (X, changed(X, slice(None, -1), math.nan)),
}


@pytest.mark.parametrize("words", SEEN)
def test_a_symptom_is_told_only_if_the_last_element_has_it_too(words):
    actual, expected = SEEN[words]
    assert f"out {words}" in told(actual, expected).message
    last = (-1,) * actual.ndim
    verdict = told(changed(actual, last, actual[last] + 5000), expected)
    assert "by up to 5e+03" in verdict.message
    assert words not in verdict.message.replace("loses NaN at 100000", "")


@pytest.mark.parametrize("chunk", [marking.CHUNK, 4096])
def test_the_worst_places_are_those_of_the_whole_tensor(monkeypatch, chunk):
    monkeypatch.setattr(marking, "CHUNK", chunk)
    monkeypatch.setattr(marking, "BLOCK", chunk)
    monkeypatch.setattr(symptoms, "STUDIED", chunk)
    # An element near zero exceeds its own bound by far more than the last one does.
    expected = changed(X, 7, 1e-20)
    verdict = told(changed(expected + 1e-3, -1, 5000), expected)
    assert [sample.place for sample in verdict.evidence.samples[:2]] == [(100_000,), (7,)]
    assert sum(count for _, count in verdict.evidence.histogram) == verdict.evidence.wrong == 100_001
    assert verdict.ulps > 1e9


@pytest.mark.parametrize("step", [1, 3, 50])
def test_right_elements_are_in_no_count_and_no_worst_place(step):
    expected = changed(changed(X, 0, 0), 1, 1e9)  # the first is allowed no error, and the second a large one
    actual = changed(expected, slice(None, None, step), 7)
    evidence = told(changed(changed(actual, 1, 1e9 + 512), -1, math.nan), expected).evidence
    histogram = dict(evidence.histogram)
    assert (histogram["NaN or inf"], histogram["<2x"]) == (1, 0)
    assert sum(histogram.values()) == evidence.wrong
    assert [sample.got for sample in evidence.samples] == ["nan", "7", "7"]


def test_a_tail_is_seen_though_some_of_it_is_right():
    relu = drawn(20, 100).relu()
    assert "all in the last 39 places" in told(changed(relu.flatten(), slice(-40, None), 0), relu.flatten()).message
    sparse = relu * (drawn(100, 20).t() > 1)
    assert "all in the last 30 columns" in told(changed(sparse, (..., slice(70, None)), 0), sparse).message
    assert "the last" not in told(relu.where(relu < 2, 0), relu).message


def test_a_large_error_is_shown_beside_many_nans():
    verdict = told(changed(changed(X, slice(0, 50_000), math.nan), -1, 5000), X)
    assert [sample.got for sample in verdict.evidence.samples[:2]] == ["nan", "5000"]
    assert "is NaN where the golden is not at 50000 places, and is wrong by up to 5e+03" in verdict.message


def test_poison_is_found_behind_many_wrong_values_and_counted():
    blank = torch.frombuffer(bytearray(pattern(Role.BLANK, torch.int64)), dtype=torch.int64)[0]
    expected = torch.arange(100_000)
    verdict = told(changed(expected + 1, -1, blank), expected)
    assert verdict.kind == "unwritten"
    assert "that shows in 1 of them" in verdict.message


def test_an_input_is_blamed_only_where_it_sets_the_wrong_elements_apart():
    x = torch.linspace(-200, 200, 401)
    verdict = told(x.where(x < 89, math.inf), x, x=x)
    assert "only where x >= 89" in verdict.message
    assert verdict.evidence.right_within == ("x", -math.inf, 88)
    for wrong in (5, slice(0, None, 2)):  # any one element has some value, and any half some range
        verdict = told(changed(x, wrong, 0.3), x, x=x)
        assert "only where" not in verdict.message
        assert verdict.evidence.right_within is None


@pytest.mark.parametrize("name", ITEMSIZE)
def test_any_dtype_and_shape_is_diagnosed(name):
    dtype = getattr(torch, name)
    for shape in [(), (1,), (3, 1), (5, 9), (2, 3, 8)]:
        ones = torch.ones(shape).to(dtype)
        for other in (torch.zeros(shape), (drawn(*shape).abs() + 2) * (dtype != torch.bool)):
            verdict = told(other.to(dtype), ones, x=ones)
            assert verdict.evidence.wrong == math.prod(shape)
            assert "wrong sign" not in verdict.message
