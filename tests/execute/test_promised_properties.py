"""Each property has a kernel that breaks it and one that keeps it. One that cannot be checked is a skip."""

from pathlib import Path

import pytest

PROJECT = Path(__file__).parent / "properties_project"


def by_name(run):
    return {f"{case['op']}/{case['kernel']}/{case['variant']}": case for case in run.cases}


def outcome(case):
    return case["kind"] or case["status"]


@pytest.fixture(scope="module")
def host(shared_project):
    return by_name(shared_project.run(PROJECT / "host.yaml", "-j", "1"))


@pytest.mark.parametrize(
    ("name", "expected", "said"),
    [
        ("row_sum/ok/deterministic", "pass", ""),
        ("row_sum/any_order/deterministic", "property", "not deterministic: with the same inputs, "),
        ("scale/ok/grad+deterministic", "pass", ""),
        ("scale/any_order/deterministic", "pass", ""),
        ("scale/any_order/grad+deterministic", "property", "w.grad["),
        ("row_sum/ok/batch_invariant", "pass", ""),
        ("row_sum/even/batch_invariant", "pass", ""),
        ("row_sum/split/deterministic", "pass", ""),
        ("row_sum/split/batch_invariant", "property", "the last rows of [8], and then as [1]"),
        ("scale/any_order/grad+batch_invariant", "pass", ""),
        ("positive/python/deterministic", "pass", ""),
        ("positive/python/batch_invariant", "pass", ""),
        ("row_sum/one_row/batch_invariant", "mismatch", "on a smaller batch, where out has the shape [1]: "),
        ("column_sum/python/batch_invariant", "skip", "depend on their own inputs alone"),
        ("double/ok/opcheck", "pass", ""),
        ("double/wrong_fake/opcheck", "property", "test_faketensor fails for properties::wrong_fake"),
        ("double/in_function/grad+opcheck", "pass", ""),
        ("double/in_backward/opcheck", "pass", ""),
        ("double/in_backward/grad+opcheck", "property", "properties::wrong_fake"),
        ("double/no_op/opcheck", "skip", "reaches no custom op"),
        ("log/python/opcheck", "skip", "hold NaN"),
        ("row_sum/ok/capturable", "skip", "the values are right, but `capturable` was not checked"),
        ("row_sum/wrong/capturable", "mismatch", ""),
    ],
)
def test_on_the_host(host, name, expected, said):
    assert outcome(host[name]) == expected, host[name]["message"]
    assert said in (host[name]["message"] or "")


def test_a_property_leaves_the_other_cases_alone(host):
    others = [case for case in host.values() if case["variant"] in ("base", "grad") and case["kernel"] != "wrong"]
    assert {case["status"] for case in others} == {"pass"}
    assert host["row_sum/ok/capturable"]["judged"] == 8
    assert "row_sum/any_order/batch_invariant" not in host


def test_the_option_adds_cases_and_an_id_needs_no_option(loader):
    added = ["4/base", "4/grad", "4/opcheck", "4/capturable", "4/grad+opcheck"]
    assert loader.tails("variants: [grad]", properties=("opcheck", "capturable")) == added
    narrowed = loader.tails("variants: [nan]", variants=("nan",), properties=("batch-invariant",))
    assert narrowed == ["4/nan", "4/batch_invariant"]
    assert loader.tails("", ids=("t/golden/float32/4/deterministic",)) == ["4/deterministic"]
    assert not [each for each in loader.tails("variants: all", deep=True) if "deterministic" in each]


def test_a_misspelt_property_is_a_mistake(loader, project):
    assert "s.yaml:1" in (mistake := loader.mistakes("properties: [determinstic]")[0])
    assert "'deterministic'" in mistake
    listed = project.opspec("list", loader.file(""), "--property", "capture")
    assert (listed.code, "capturable" in listed.err) == (2, True)


@pytest.fixture(scope="module")
def graphs(shared_project):
    return by_name(shared_project.run(PROJECT / "graphs.yaml", "-j", "1", device="cuda"))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "expected", "said"),
    [
        ("normalise/torch/capturable", "pass", ""),
        ("normalise/triton/capturable", "pass", ""),
        ("normalise/joined/capturable", "pass", ""),
        ("normalise/form/capturable", "pass", ""),
        ("normalise/reads/capturable", "property", "the capture failed"),
        ("normalise/after_a_failure/capturable", "pass", ""),
        ("normalise/frozen/capturable", "property", "the replay of its CUDA graph is wrong"),
        ("normalise/uncleared/capturable", "property", "the second replay"),
        ("increment/python/capturable", "pass", ""),
        ("linear/python/capturable", "pass", ""),
        ("total/atomic/capturable", "skip", "only once"),
        ("total/torch/deterministic", "pass", ""),
        ("total/atomic/deterministic", "property", "not deterministic"),
    ],
)
def test_on_a_gpu(graphs, name, expected, said):
    assert outcome(graphs[name]) == expected, graphs[name]["message"]
    assert said in (graphs[name]["message"] or "")
