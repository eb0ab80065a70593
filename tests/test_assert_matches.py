"""`opspec.assert_matches`, called as a user's test calls it."""

import copy
import ctypes
import gc
import os
import random
import subprocess
import sys
import weakref
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from opspec import assert_matches

pytestmark = pytest.mark.filterwarnings("error:assert_matches")


def randn(*shape, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


def fails(words, *args, **options):
    with pytest.raises(AssertionError, match=words):
        assert_matches(*args, **options)


def softmax(x, dim=-1):
    e = (x.float() - x.float().amax(dim, keepdim=True)).exp()
    return (e / e.sum(dim, keepdim=True)).to(x.dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_rounding_passes_and_a_small_fault_does_not(dtype):
    x = randn(33, 257, dtype=dtype)
    assert_matches(softmax, torch.softmax, (x,), {"dim": 0})
    fails("<lambda> fails: mismatch", lambda x, dim: softmax(x, dim) * 1.02, torch.softmax, (x, 0))


def test_the_kernel_gets_the_given_values_strides_and_aliases_and_no_others():
    whole, seen = randn(6, 8), []
    x, y = whole[:, ::2], whole[:, 1::2]

    def add(a, b):
        seen.append((torch.equal(a, x), torch.equal(b, y), a.stride(), b.data_ptr() - a.data_ptr()))
        return a + b

    assert_matches(add, torch.add, [x, y])
    assert set(seen) == {(True, True, (8, 2), 4)}


def test_few_bits_in_the_given_values_do_not_make_an_op_exact():
    assert_matches(lambda x: x * (1 / 3), lambda x: x / 3, torch.arange(300.0))
    assert_matches(lambda x: x.flip(0).cumsum(0)[-1], torch.sum, torch.zeros(5000), variants="values")


def naive_softmax(x):
    return x.exp() / x.exp().sum(-1, keepdim=True)


def flat_double(x):
    return (x.as_strided((x.numel(),), (1,)) * 2).view(x.shape)


class WrongBackward(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x * 2)
    backward = staticmethod(lambda ctx, gradient: gradient)


@pytest.mark.parametrize(
    ("variants", "kernel", "golden", "words"),
    [
        ("values", naive_softmax, lambda x: x.softmax(-1), "offset"),
        ("transposed", flat_double, lambda x: x * 2, "transposed"),
        (["tail"], lambda x: x[:, : x.size(1) // 8 * 8].sum(1), lambda x: x.sum(1), "tail"),
        ("grad", WrongBackward.apply, lambda x: x * 2, r"x\.grad"),
    ],
)
def test_a_variant_finds_what_the_given_values_do_not(variants, kernel, golden, words):
    x = randn(4, 16)
    assert_matches(kernel, golden, x)
    assert_matches(golden, golden, x, variants=variants)
    fails(words, kernel, golden, x, variants=variants)


def test_variants_keep_indices_and_sizes_valid():
    table, index = randn(9, 5), torch.tensor([8, 0, 3])
    assert_matches(lambda t, i: t[i], lambda t, i: t.index_select(0, i), (table, index), variants=["all", "grad"])
    fails(
        "strided", lambda t, i: t[i.as_strided((3,), (1,)) % 9], lambda t, i: t[i], (table, index), variants="strided"
    )
    assert_matches(lambda x, n: x[:, :n] * 2, lambda x, n: x * 2, (table, 5), variants="edges")


def test_inputs_take_the_settings_of_a_spec():
    x, y = torch.arange(1, 41), torch.arange(40) % 7
    shift = lambda x, y: x << (y & 7)  # noqa: E731
    fails("mismatch", shift, torch.bitwise_left_shift, (x, y), variants="wide")
    assert_matches(shift, torch.bitwise_left_shift, (x, y), variants="wide", inputs={"y": {"domain": [0, 7]}})


def test_a_variant_that_cannot_apply_is_pointed_out():
    with pytest.warns(UserWarning, match="did not test the variant 'grad'") as caught:
        assert_matches(torch.neg, torch.neg, torch.arange(5), variants=["strided", "grad"])
    assert len(caught) == 1


def overruns(x):
    out = torch.empty_like(x)
    ctypes.memmove(out.data_ptr(), x.data_ptr(), x.nbytes)
    ctypes.memset(out.data_ptr() + out.nbytes, 0, 4)
    return out


def leaves_one_out(x):
    out = torch.empty_like(x)
    out[:-1] = x[:-1]
    return out


@pytest.mark.parametrize(
    ("kernel", "kind"),
    [
        (overruns, "overrun"),
        (leaves_one_out, "unwritten"),
        (lambda x: x.neg_().neg(), "mutated.*name it in `writes`"),
        (lambda x: x.double(), "dtype"),
        (lambda x: 1 / 0, "exception.*ZeroDivisionError"),
    ],
)
def test_memory_and_form_are_checked(kernel, kind):
    fails(kind, kernel, torch.clone, randn(37))


def test_state_that_a_kernel_keeps():
    x, out, cache = randn(37), torch.zeros(37), {}
    fails("unstable.*share a buffer", lambda x: torch.neg(x, out=out), torch.neg, x)
    assert_matches(lambda x: out, lambda x: out.clone(), x)
    cached = lambda x: cache.setdefault(x.data_ptr(), -x).clone()  # noqa: E731
    fails("base, x", cached, torch.neg, x, variants="nan")


def test_what_cannot_be_judged_raises():
    fails("not judged.*nothing but NaN", torch.log, torch.log, -1 - randn(40).abs())
    fails("not judged.*the golden failed", torch.neg, lambda x: x.view(7), randn(40))
    fails("not judged.*random", F.dropout, F.dropout, randn(400))


def test_a_tolerance_is_as_in_a_spec():
    x, rough = randn(50), lambda x: x.exp() * 1.001
    fails("mismatch", rough, torch.exp, x, tolerance={"rtol": 1e-4})
    assert_matches(rough, torch.exp, x, tolerance={torch.float32: {"rtol": 1e-2}})


def test_written_arguments_are_judged():
    x, out = randn(40), torch.zeros(40)

    def kernel(x, out, factor=2):
        torch.mul(x, factor, out=out)

    for golden in (lambda x, out: out.copy_(x + x), lambda x, out: x + x):
        assert_matches(kernel, golden, (x, out), writes="out")
        fails("mismatch", lambda x, out: kernel(x, out, 3), golden, (x, out), writes=1)
    assert_matches(torch.relu_, torch.relu, x, writes=0, variants=["all", "grad"])
    assert_matches(lambda x, work: work.copy_(x) * 2, lambda x, work: x * 2, (x, out), scratch="work")
    assert not out.any()
    assert torch.equal(x, randn(40))


@pytest.mark.parametrize("writes", [(), "y"])
def test_dicts_with_the_same_keys_count_by_name(writes):
    def golden(x, y):
        return {"low": x.amin(-1), "high": x.amax(-1)}

    def right(x, y):
        return {"high": x.amax(-1), "low": x.amin(-1)}

    def swapped(x, y):
        return {"high": x.amin(-1), "low": x.amax(-1)}

    def writing(function):
        return lambda x, y: function(x, y.copy_(x) if writes else y)

    args = torch.randn(4, 9), torch.zeros(4, 9)
    assert_matches(writing(right), writing(golden), args, writes=writes)
    with pytest.raises(AssertionError, match="mismatch"):
        assert_matches(writing(swapped), writing(golden), args, writes=writes)


def test_keys_that_print_alike_keep_their_own_results():
    first, second = torch.zeros(2), torch.zeros(2)

    def by_parameter(factor):
        return lambda x: {first: x * factor, second: x * 3}

    assert_matches(by_parameter(2), by_parameter(2), randn(5))
    with pytest.raises(AssertionError, match="mismatch"):
        assert_matches(by_parameter(5), by_parameter(2), randn(5))


def test_a_tensor_inside_a_returned_object_is_pointed_out():
    def function(x):
        return -x, SimpleNamespace(state=x + 1)

    with pytest.warns(UserWarning, match=r"not compared, such as the golden's out\[1\]\.state"):
        assert_matches(function, function, torch.randn(3))


def test_any_name_may_be_a_parameters():
    def add(out, dtype, min):
        return out + dtype + min

    assert_matches(add, add, (randn(5), randn(5) + 1, randn(5) + 2))


def test_modules_keep_their_own_weights_and_state():
    golden = torch.nn.Sequential(torch.nn.Linear(8, 6, False), torch.nn.BatchNorm1d(6), torch.nn.Linear(6, 3))
    kernel, x = copy.deepcopy(golden), randn(20, 8)
    before = copy.deepcopy(golden.state_dict())
    assert_matches(kernel, golden, x, variants="grad")
    for module in (kernel, golden):
        torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
        assert [each.grad for each in module.parameters()] == [None] * 5
    kernel[2].forward = lambda x, last=kernel[2]: F.linear(x, last.weight, last.bias.detach())
    fails(r"bias\.grad", kernel, golden, x, variants="grad")
    assert_matches(lambda x: kernel(x), golden, x, variants="grad")
    fails("mismatch", torch.nn.Linear(8, 6, False), golden[0], x)


class Pair(NamedTuple):
    first: torch.Tensor
    rest: list


def test_tensors_in_containers_and_closures():
    weight = randn(16, 16, dtype=torch.bfloat16).requires_grad_()
    pair = Pair(randn(3, 16, dtype=torch.bfloat16), [randn(16), None])
    golden = lambda p, dtype: (p.first @ weight + p.rest[0]).to(dtype)  # noqa: E731
    kernel = lambda p, dtype: (p.first.float() @ weight.float() + p.rest[0]).to(dtype)  # noqa: E731
    assert_matches(kernel, golden, (pair,), {"dtype": torch.bfloat16}, variants="grad")
    fails("mutated.*p_1_0", lambda p, dtype: p.rest[0].zero_(), golden, (pair, torch.bfloat16))
    assert weight.grad is None


def test_the_caller_is_left_as_it_was():
    x, index = randn(9).requires_grad_(), torch.tensor([1, 2])
    x.grad = torch.ones(9)

    def kernel(x, index):
        torch.rand(1), np.random.rand(), random.random()
        return x[index]

    def state():
        generators = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()
        return generators, torch.is_grad_enabled(), type(torch), dict(vars(torch.Tensor)), x._version, x.grad.tolist()

    with torch.no_grad():
        before = state()
        assert_matches(kernel, lambda x, index: x[index], (x, index), variants=["grad", "nan"])
        assert state() == before
    alive = weakref.ref(kernel), weakref.ref(x)
    kernel = x = None
    gc.collect()
    assert [each() for each in alive] == [None, None]


def test_a_generator_among_the_arguments_is_left_as_it_was():
    own = torch.Generator().manual_seed(1)
    assert_matches(lambda x, own: x + 0 * torch.rand(1, generator=own), lambda x, own: x, (randn(9), own))
    assert torch.equal(own.get_state(), torch.Generator().manual_seed(1).get_state())


def test_the_callers_modes_hold_for_kernel_and_golden(monkeypatch):
    x = randn(40, 30)
    with torch.inference_mode():
        assert_matches(softmax, lambda x: x.softmax(-1), x.clone(), variants="grad")
        workspace = torch.zeros(40, 30)
        assert_matches(lambda x: torch.mul(workspace.copy_(x), 2, out=torch.empty_like(x)), lambda x: x + x, x)
        fails("unwritten", leaves_one_out, torch.clone, x)
        assert_matches(torch.relu_, torch.relu, x, writes=0)
    seen = set()
    with torch.device("meta"):
        assert_matches(lambda x: seen.add(torch.zeros(1).device.type) or x * 2, lambda x: x + x, x, variants="nan")
    assert seen == {"meta"}
    monkeypatch.setattr(F, "gelu", torch.relu)
    assert_matches(torch.relu, lambda x: F.gelu(x), x)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"variants": "nans"}, ValueError, "did you mean 'nan'"),
        ({"tolerance": 1e-3}, ValueError, "rtol"),
        ({"writes": "y"}, ValueError, "unknown argument 'y'"),
        ({"writes": "dim"}, ValueError, "holds no tensor"),
        ({"inputs": {"x": {"domian": [0, 1]}}}, ValueError, "did you mean 'domain'"),
        ({"kernel": torch.zeros(3)}, TypeError, "themselves"),
        ({"args": [3]}, TypeError, "needs a dense tensor"),
    ],
)
def test_bad_arguments(options, error, words):
    with pytest.raises(error, match=words):
        assert_matches(**{"kernel": softmax, "golden": softmax, "args": (randn(4), 0), **options})


TRITON = """
import opspec, pytest, torch, triton, triton.language as tl

@triton.jit
def double(x, out, n, MASKED: tl.constexpr):
    i = tl.arange(0, 64)
    tl.store(out + i, tl.load(x + i, mask=i < (n if MASKED else 64)) * 2, mask=i < n)

def launch(x, masked=True):
    out = torch.empty_like(x)
    double[(1,)](x, out, x.numel(), masked)
    return out

def test_the_interpreter_is_mended_during_the_call_alone():
    x = torch.randn(64)[:37]
    for _ in range(2):
        assert torch.equal(launch(x, False), x * 2)
        opspec.assert_matches(launch, lambda x: x * 2, x.bfloat16())
        with pytest.raises(AssertionError, match="overread"):
            opspec.assert_matches(launch, lambda x, masked: x * 2, (x, False))

def test_wrong():
    opspec.assert_matches(launch, lambda x: x * 3, torch.ones(5))
"""


def test_under_pytest_with_a_triton_kernel(project):
    pytest.importorskip("triton")
    project.write("test_double.py", TRITON)
    command = [sys.executable, "-m", "pytest", "-q"]
    env = {**os.environ, "TRITON_INTERPRET": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    out = subprocess.run(command, cwd=project.path, env=env, capture_output=True, text=True).stdout
    assert "1 failed, 1 passed" in out
    assert "\ntest_double.py:22: AssertionError\n" in out
    assert "assertion.py" not in out


@pytest.mark.filterwarnings("ignore:assert_matches")
def test_a_kernel_may_refuse_another_rank_unless_the_variant_is_named():
    square = randn(8, 8), randn(8, 8)
    assert_matches(torch.mm, torch.matmul, square, variants="all")
    with pytest.raises(AssertionError, match="broadcast"):
        assert_matches(torch.mm, torch.matmul, square, variants="broadcast")
