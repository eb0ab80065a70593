"""What each variant really hands to a kernel, as a kernel that records its inputs sees it."""

import math
from collections import defaultdict

import pytest
import torch

RECORDER = """
    import itertools, os, torch

    calls = itertools.count()

    def record(label, *inputs):
        seen = [(t.clone(), t.stride(), t.data_ptr()) for t in inputs]
        torch.save((label, seen), f"{os.getpid()}-{next(calls)}.pt")
        return inputs[0].clone()
"""
SPEC = """
    op: seen
    golden: x.clone()
    kernel: {python: "recorder.py:record", args: "(variant, str(dtype)), x, y, bounded, fixed, divisor"}
    inputs:
      x: {}
      y: {}
      bounded: {shape: [500], domain: [0.25, 3]}
      fixed: {shape: [4], values: [1, 2], vary: false}
      divisor: {shape: [500], nonzero: true}
    shapes: [[2, 4, 6, 50]]
    dtypes: [float32, int32]
    attrs: {limit: [7]}
    variants: all
"""


@pytest.fixture(scope="module")
def seen(shared_project):
    """By variant and dtype: for each call, each input's values, strides and address."""
    shared_project.write("recorder.py", RECORDER)
    shared_project.write("spec.yaml", SPEC)
    assert shared_project.run("spec.yaml").code == 0
    calls = defaultdict(list)
    for path in shared_project.path.glob("*.pt"):
        (variant, dtype), inputs = torch.load(path)
        calls[variant, dtype.removeprefix("torch.")].append(inputs)
    return calls


def has(x, *values):
    return all((x == value).any() for value in values)


VALUES = {
    ("base", "float32"): lambda x: abs(x.mean()) < 0.1 and abs(x.std() - 1) < 0.1,
    ("base", "int32"): lambda x: x.min() < -50 and x.max() > 50,
    ("inf", "float32"): lambda x: has(x, math.inf, -math.inf) and x[0].isinf() and x[-1].isinf(),
    ("inf", "int32"): lambda x: has(x, -(2**31), 2**31 - 1),
    ("nan", "float32"): lambda x: x[0].isnan() and x[-1].isnan() and 2 < x.isnan().sum() < 10,
    ("nan", "int32"): lambda x: has(x, 0, -1, -(2**31)),
    ("special", "float32"): lambda x: has(x, 2**-149, 0.5, 7, 7 + 2**-21, 3.4028235e38) and x[x == 0].signbit().any(),
    ("wide", "float32"): lambda x: x.abs().min() < 1e-30 and x.abs().max() > 1e30,
    ("tiny", "float32"): lambda x: 0 < x.abs().max() <= 1e-4,
    ("offset", "float32"): lambda x: x.mean().abs() > 1000 * x.std(),
    ("negative", "float32"): lambda x: x.max() < 0,
    ("exact", "float32"): lambda x: set(x.tolist()) == {-2, -1, 0, 1, 2} and x[0] != 0 and x[-1] != 0,
    ("ties", "float32"): lambda x: 1 < len(x.unique()) < 8,
}
LAYOUTS = {
    "transposed": lambda strides, address: strides[2] == 1,
    "strided": lambda strides, address: strides[3] > 1,
    "padded": lambda strides, address: strides[3] == 1 and strides[2] > 50,
    "expanded": lambda strides, address: 0 in strides,
    "misaligned": lambda strides, address: address % 16 != 0,
    "channels_last": lambda strides, address: strides == (1200, 1, 200, 4),
}


@pytest.mark.parametrize("key", VALUES, ids="-".join)
def test_values(seen, key):
    assert any(VALUES[key](x.flatten()) for (x, _, _), *_ in seen[key])


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts_and_inputs_that_differ_in_them(seen, name):
    calls = [[LAYOUTS[name](*each[1:]) for each in inputs[:2]] for inputs in seen[name, "float32"]]
    assert any(x for x, y in calls)
    assert any(x != y for x, y in calls)
    assert not any(LAYOUTS[name](*inputs[0][1:]) for inputs in seen["base", "float32"])


def test_special_values_meet_in_pairs(seen):
    assert any(((x == 0) & (y > 3e38)).any() for (x, _, _), (y, _, _), *_ in seen["special", "float32"])


def test_limits_bind_every_variant(seen):
    assert len(seen) > 30
    for calls in seen.values():
        for _, _, (bounded, _, _), (fixed, _, _), (divisor, _, _) in calls:
            assert ((bounded >= 0.25) & (bounded <= 3)).all()
            assert fixed.tolist() == [1, 2, 1, 2]
            assert (divisor != 0).all()


def test_data_follows_the_seed_and_not_the_run(project):
    project.write("a.yaml", "{op: a, golden: x, kernels: {k: x + 1, m: x + 1}, shapes: [[9], [5]], variants: []}")

    def inputs(*options):
        return {case["id"]: case["evidence"]["samples"] for case in project.run("a.yaml", *options).cases}

    whole, one = inputs("-j", 2), "a/k/float32/5/base"
    assert whole[one] == whole["a/m/float32/5/base"] == inputs("--case", one, "-j", 1)[one]
    assert whole[one] != inputs("--seed", 1)[one]
