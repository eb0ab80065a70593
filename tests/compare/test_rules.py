"""Each rule of `auto` has a correct kernel that needs it, and a faulty twin that it must not let through."""

import math

import pytest
import torch
import torch.nn.functional as F

from opspec.compare import auto
from opspec.compare.outputs import Counts, compare_outputs
from opspec.spec.op import Tolerance

inf, nan, T = math.inf, math.nan, torch.tensor
X = torch.randn(8, 300, generator=torch.Generator().manual_seed(0))


def total(x):
    return x[:, 0] + x[:, 1] + x[:, 2] + x[:, 3]


def naive_softmax(x):
    return x.exp() / x.exp().sum(-1, keepdim=True)


def fake_quantised(x, nudge=0.0):
    return (x * (1 + nudge) / 3).round() * 3


# The rule, and what the example shows -> golden, correct kernel, faulty kernel, inputs, and perhaps the output's name
EXAMPLES = {
    "native_golden": (lambda x: x == 0.1, lambda x: x == 0.1, lambda x: x >= 0.1, [T([0.1, 0.2]).half()]),
    "flushed": (torch.clone, lambda x: x * (x > 1e-38), lambda x: x * (x > 1e-30), [T([1e-40, 1e-35, 1])]),
    "complex_infinity": (torch.neg, lambda x: x * -1, torch.zeros_like, [T([complex(inf, 1)])]),
    "within_bound": (lambda x: x.sum(-1), lambda x: sum(x.unbind(-1)), lambda x: x[:, 1:].sum(-1), [X]),
    "within_bound_of_all_runs": (
        fake_quantised,
        lambda x: fake_quantised(x, 2e-7),
        lambda x: fake_quantised(x, 0.01),
        [torch.cat([torch.arange(1.5, 200, 3), torch.arange(1.0, 200, 3)])],
    ),
    "either_side_of_a_tie": (
        lambda x: (x / 3).round().long(),
        lambda x: (x / 3 + T([1e-7, -1e-6, 0])).round().long(),
        lambda x: (x / 3).long(),
        [T([1.5, 4.5, 2.0])],
    ),
    "either_side_of_a_tie: but no further": (
        lambda x: (x / 3).round().long(),
        lambda x: (x / 3 + 1e-6).round().long(),
        lambda x: (x / 3).round().long() * T([1, -1]),
        [T([1.0, 7.5])],
    ),
    "either_side_of_a_kink: gradient": (
        lambda x: (x > 0) * x.exp(),
        lambda x: (x >= 0) * x.exp(),
        torch.exp,
        [T([0.0, -1])],
        "x.grad",
    ),
    "either_side_of_a_kink: NaN": (
        lambda x, y: torch.where(x >= 0, x, x * y),
        lambda x, y: torch.where(x > 0, x, x * y),
        lambda x, y: torch.where(x > 0, x, 0),
        [T([0.0, -1]), T([nan, nan])],
    ),
    "residue_of_a_row": (
        lambda x: x.softmax(-1),
        lambda x: x.softmax(-1) + 3e-7 * (x == x.amin(-1, True)),
        lambda x: x.softmax(-1) + 3e-7 * (x < -1),
        [X],
        "x.grad",
    ),
    "nonfinite_shows: in one formula": (
        lambda x: x.log_softmax(-1),
        lambda x: x - x.logsumexp(-1, True),
        torch.zeros_like,
        [X[:2, :9].index_fill(1, T(5), inf)],
    ),
    "gradient_at_nan": (lambda x: (x > 0) * x.new_ones(2), lambda x: 1.0 - (x <= 0) * 1, abs, [T([nan, 2])], "x.grad"),
    "independent_of_nonfinite: limit": (
        F.silu,
        lambda x: F.silu(x).nan_to_num(0),
        lambda x: F.silu(x).nan_to_num(1),
        [T([-inf])],
    ),
    "independent_of_nonfinite: mask": (
        lambda x: x @ torch.ones(9, 9).triu(),
        lambda x: x.cumsum(-1),
        lambda x: x.nan_to_num(0).cumsum(-1),
        [X[:2, :9].index_fill(1, T(5), nan)],
    ),
    "nonfinite_shows: another kind": (
        lambda x, y: 0.75 * x + 0.3 * y,
        lambda x, y: (x - y) * 0.75 + 1.05 * y,
        lambda x, y: (0.75 * x + 0.3 * y).clamp(max=3e38),
        [T([1.0, 2]), T([inf, 0])],
    ),
    "nonfinite_shows: along a sum": (
        lambda x: x.cumsum(-1),
        lambda x: x @ torch.ones(9, 9).triu(),
        lambda x: x.cumsum(-1) + 0 * x.sum(),  # into the other row too
        [torch.stack([X[0, :9].index_fill(0, T(5), nan), X[1, :9]])],
    ),
    "nonfinite_shows: under a mask": (
        lambda x: x[:, :4].cumsum(-1),
        lambda x: x @ torch.ones(9, 4).triu(),
        lambda x: x[:, :4].cumsum(-1) + 0 * x.sum(),
        [torch.stack([X[0, :9].index_fill(0, T(5), inf), X[1, :9]])],
    ),
    "nonfinite_shows: integer": (
        lambda x: (x.softmax(-1).cumsum(-1) <= 0.6).sum(-1),
        lambda x: (~(x.softmax(-1).cumsum(-1) > 0.6)).sum(-1),
        lambda x: (x.softmax(-1).cumsum(-1) > 0.6).sum(-1),
        [T([[1, 2, nan, 1], [0, 0, 0, 9]])],
    ),
    "float32_golden: same value": (
        lambda x: (x + 1e-5 == x) != (x + 1e-9 == x),
        lambda x: x == 1,
        lambda x: x == x,
        [T([1.0, inf]).half()],
    ),
    "float32_golden: cancellation": (
        lambda x: 1 + torch.erf(x),
        lambda x: torch.erfc(-x),
        lambda x: torch.erfc(-x) + 1e-12,
        [T([-7.0])],
    ),
    "overflow_on_the_way: in the golden": (
        naive_softmax,
        lambda x: x.softmax(-1),
        torch.zeros_like,
        [T([[1e3, 999], [1, 2]])],
    ),
    "overflow_on_the_way: of a stored value": (
        lambda x: (x + x) * (x + x).rsqrt(),
        lambda x: (x + x) * (2 * x.float()).rsqrt().half(),
        lambda x: x,
        [T([6e4, 1]).half()],
    ),
    "overflow_on_the_way: in another order": (
        total,
        lambda x: total(x[:, [0, 2, 1, 3]]),
        lambda x: x[:, 0] + x[:, 2] + x[:, 1],
        [T([[3e38, -3e38, 3e38, -3e38], [1, 2, 3, 4]])],
    ),
    "overflow_on_the_way: by rounding alone": (
        lambda x, y, z: (x / 3 * y - z).sqrt(),
        lambda x, y, z: (x / 3 * y - z + T([1e-5, 0])).sqrt(),
        lambda x, y, z: (x / 3 * y - z + 1e-2).sqrt(),
        [T([1.0, 9]), T([3.0, 3]), T([1.0, 1])],
    ),
    "overflow_on_the_way: of a long product": (
        lambda x: x.prod(-1),
        lambda x: x[:, ::2].prod(-1) * x[:, 1::2].prod(-1),
        lambda x: x[:, 1:].prod(-1),
        [T([[1e9, 1e-9] * 6])],
    ),
}
# These two only spare runs of the golden: a later rule accepts all that they do.
SHORTCUTS = {"within_last_places": (), "within_bound": ("within_bound_of_all_runs",)}


def without(monkeypatch, *names):
    monkeypatch.setattr(auto, "RULES", [rule for rule in auto.RULES if rule.__name__ not in names])
    if "flushed" in names:
        monkeypatch.setattr(auto, "flushed", lambda comparison: None)


@pytest.mark.parametrize("example", EXAMPLES)
def test_a_correct_kernel_needs_the_rule(example, passes, monkeypatch):
    golden, correct, faulty, *rest = EXAMPLES[example]
    assert passes(golden, correct, *rest)
    assert not passes(golden, faulty, *rest)
    rule = example.partition(":")[0]
    without(monkeypatch, rule, *SHORTCUTS.get(rule, ()))
    assert not passes(golden, correct, *rest)


def test_every_rule_has_an_example():
    assert {rule.__name__ for rule in auto.RULES} == {name.partition(":")[0] for name in EXAMPLES} | SHORTCUTS.keys()


@pytest.mark.parametrize(
    ("rule", "golden", "kernel"),
    [
        ("within_last_places", lambda x: x / 3, lambda x: x * (1 / 3)),
        ("within_bound", lambda x: x.sum(-1), lambda x: x.flip(-1).sum(-1)),
    ],
)
def test_a_shortcut_spares_runs_of_the_golden(rule, golden, kernel, monkeypatch, oracle_of):
    def calls():
        seen = []
        oracle = oracle_of(lambda x: seen.append(x) or golden(x), X)
        compare_outputs({"out": kernel(X)}, oracle, {}, {"default": Tolerance()}, dict, Counts())
        return len(seen)

    few = calls()
    without(monkeypatch, rule)
    assert calls() > few


@pytest.mark.parametrize(
    ("golden", "kernel", "x"),
    [
        (torch.tanh, lambda x: x.tanh().nan_to_num(1), T([nan, 1])),
        (lambda x: (-x * x).exp(), lambda x: (-x * x).exp().nan_to_num(0), T([nan, 1])),
        (lambda x: x.prod(-1), lambda x: x.prod(-1).nan_to_num(0), T([[0, nan, 2, 3]])),
        (lambda x: x.nansum(-1), lambda x: x.sum(-1), T([[0.1, nan, 2, 3]])),
        (lambda x: x.softmax(-1), naive_softmax, T([[100.0, 99, 98]])),
        (lambda x: x.softmax(-1), lambda x: x.softmax(-1) + (x - x)[:, :1], T([[-inf, 1, 2]])),
        (lambda x: x.logsumexp(-1), lambda x: (x - x.amax()).exp().sum(-1).log(), T([[-inf, -inf, -inf]])),
    ],
)
def test_what_is_owed_at_nonfinite_and_large_inputs(golden, kernel, x, passes):
    assert not passes(golden, kernel, [x])


def test_infinities_that_cancel_owe_a_nan(passes):
    assert not passes(torch.add, lambda x, y: (x + y).nan_to_num(0), [T([inf]), T([-inf])])


def test_float16_subnormals_may_be_flushed_only_if_the_spec_says_so(passes):
    example = torch.clone, torch.zeros_like, [T([1e-6]).half()]
    assert not passes(*example)
    assert passes(*example, subnormals="flush")


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64], ids=str)
def test_the_sign_of_a_zero_counts_only_when_asked_for(dtype, compare, passes):
    inputs = [torch.tensor([0.0, 1.0, 2.0]).to(dtype) * (1 + 1j if dtype.is_complex else 1)]
    assert passes(torch.neg, lambda x: 0 - x, inputs, form="exact")
    assert passes(torch.neg, torch.neg, inputs, form="exact", signed_zero=True)
    wrong = compare(torch.clone, lambda x: torch.where(x == 0, x.real.neg().to(dtype), x), inputs, signed_zero=True)
    assert "zeros of the wrong sign" in wrong
