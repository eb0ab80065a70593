"""Each rule of `auto` has a correct kernel that needs it, and a faulty twin that it must not let through."""

import math

import pytest
import torch
import torch.nn.functional as F

from opspec.compare import auto
from opspec.compare.outputs import Counts, compare_outputs
from opspec.oracle.build import build_oracle, golden_of
from opspec.spec.op import Tolerance
from opspec.verdict import Stop

inf, nan, T = math.inf, math.nan, torch.tensor
X = torch.randn(8, 300, generator=torch.Generator().manual_seed(0))


def passes(golden, kernel, inputs, name="out"):
    def run(values, precision):
        return {name: golden_of(golden)(values, precision)["out"]}

    oracle = build_oracle(run, dict(zip("xyz", inputs, strict=False)))
    try:
        compare_outputs({name: kernel(*inputs)}, oracle, {}, {"default": Tolerance()}, dict, Counts())
    except Stop as stopped:
        assert stopped.verdict.kind == "mismatch"
        return False
    return True


def total(x):
    return x[:, 0] + x[:, 1] + x[:, 2] + x[:, 3]


def naive_softmax(x):
    return x.exp() / x.exp().sum(-1, keepdim=True)


# rule -> golden, correct kernel, faulty kernel, inputs, and the output's name if it matters
EXAMPLES = {
    "native_golden": (lambda x: x == 0.1, lambda x: x == 0.1, lambda x: x >= 0.1, [T([0.1, 0.2]).half()]),
    "float32_golden": (
        lambda x: (x + 1e-5 == x) != (x + 1e-9 == x),
        lambda x: x == 1,
        lambda x: x == x,
        [T([1.0, inf]).half()],
    ),
    "flushed": (torch.clone, lambda x: x * (x > 1e-38), lambda x: x * (x > 1e-30), [T([1e-40, 1e-35, 1])]),
    "complex_infinity": (torch.neg, lambda x: x * -1, torch.zeros_like, [T([complex(inf, 1)])]),
    "within_bound": (lambda x: x.sum(-1), lambda x: sum(x.unbind(-1)), lambda x: x[:, 1:].sum(-1), [X]),
    "limit_at_infinity": (F.silu, lambda x: F.silu(x).nan_to_num(0), lambda x: F.silu(x).nan_to_num(1), [T([-inf])]),
    "either_side_of_a_tie": (
        lambda x: (x / (x.max() / 7)).round().long(),
        lambda x: (x * (7 / x.max()) + T([0, 1e-6, -1e-6])).round().long(),
        lambda x: (x * (7 / x.max()) - 0.6).round().long(),
        [T([3.0, 1.5, 1.5])],
    ),
    "gradient_at_nan": (lambda x: (x > 0) * x.new_ones(2), lambda x: 1.0 - (x <= 0) * 1, abs, [T([nan, 2])], "x.grad"),
    "golden_overflows": (naive_softmax, lambda x: x.softmax(-1), torch.zeros_like, [T([[1e3, 999], [1, 2]])]),
    "kernel_may_overflow": (
        total,
        lambda x: total(x[:, [0, 2, 1, 3]]),
        lambda x: x[:, 0] + x[:, 2] + x[:, 1],
        [T([[3e38, -3e38, 3e38, -3e38], [1, 2, 3, 4]])],
    ),
}


@pytest.mark.parametrize("rule", EXAMPLES)
def test_a_correct_kernel_needs_the_rule(rule, monkeypatch):
    golden, correct, faulty, *rest = EXAMPLES[rule]
    assert passes(golden, correct, *rest)
    assert not passes(golden, faulty, *rest)
    monkeypatch.setattr(auto, "RULES", [each for each in auto.RULES if each.__name__ != rule])
    monkeypatch.setattr(auto, "flushed", lambda comparison: None)
    assert not passes(golden, correct, *rest)
