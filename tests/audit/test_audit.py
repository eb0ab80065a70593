"""What survives, what does not count, and whether the advice is true."""

import pytest
import yaml

RELU = {"golden": "torch.relu", "shapes": [[37]]}
SPECS = {
    "bare": {"golden": "torch.sub", "inputs": ["x", "y"]},
    "symmetric": {"golden": "torch.add", "inputs": ["x", "y"], "shapes": [[37]], "dtypes": ["float32", "int64"]},
    "positive": {**RELU, "inputs": {"x": {"values": {"uniform": [1, 9]}}}, "variants": []},
    "domain": {**RELU, "inputs": {"x": {"domain": [1, 9]}}, "variants": []},
    "fixed": {**RELU, "inputs": {"x": {"values": {"uniform": [1, 9]}, "vary": False}}, "variants": []},
    "drawn": {**RELU, "inputs": {"x": {"values": {"python": "torch.rand(37)"}}}},
    "built": {**RELU, "inputs": {"x": {"values": {"python": "x.abs()"}}}},
    "nonzero": {
        "golden": "x != 0",
        "shapes": [[37]],
        "dtypes": ["int32"],
        "inputs": {"x": {"nonzero": True}},
        "variants": [],
    },
    "zero": {"golden": "x != 0", "shapes": [[37]], "dtypes": ["int32"], "inputs": {"x": {"values": 1}}, "variants": []},
    "round_sizes": {**RELU, "shapes": [[32, 32]]},
    "only_round_sizes": {**RELU, "shapes": [[32, 32]], "where": "x.size(-1) % 16 == 0"},
    "large": {**RELU, "shapes": [[32, 4096]], "variants": []},
    "total": {"golden": "x.sum()", "shapes": [[64]]},
    "equal_operands": {
        "golden": "torch.sub",
        "inputs": {"x": {"values": [1, 2]}, "y": {"values": [1, 2]}},
        "shapes": [[37]],
        "variants": [],
    },
    "skipped": {**RELU, "skip": [{"when": "variant == 'nan'", "reason": "no NaN yet"}]},
    "xfailed": {**RELU, "xfail": [{"when": "variant == 'nan'", "reason": "loses NaN"}]},
    "loose_half": {**RELU, "dtypes": ["float32", "bfloat16"], "tolerance": {"bfloat16": {"rtol": 0.2, "atol": 0}}},
    "loose": {"golden": "torch.exp", "shapes": [[37]], "tolerance": {"rtol": 1e-2, "atol": 0}},
    "admitted": {"golden": "torch.exp", "shapes": [[37]], "tolerance": {"compute": "tfloat32"}},
    "loose_second": {
        "golden": "(x.sin(), x.exp())",
        "shapes": [[37]],
        "outputs": {"a": {}, "b": {"tolerance": {"rtol": 3, "atol": 0}}},
    },
    "loose_gradient": {
        "golden": "torch.exp",
        "shapes": [[37]],
        "variants": ["values", "grad"],
        "outputs": {"x.grad": {"tolerance": {"rtol": 0.1, "atol": 0}}},
    },
    "weak_check": {**RELU, "outputs": {"out": {"check": "~(out < 0)"}}},
    "either_sign": {
        "golden": "x.abs().sqrt()",
        "shapes": [[37]],
        "outputs": {"out": {"check": "close(out.abs(), golden.out, atol=0)"}},
    },
    "any_tie": {"extends": "topk", "shapes": [[2, 37]], "dtypes": ["float32"], "variants": ["values"]},
    "suites": {**RELU, "suites": {"weak": {"variants": [], "shapes": [[32]]}, "strong": {}}},
    "own": {
        **RELU,
        "requires": ["cuda", "a_module_that_is_missing"],
        "skip": [{"when": "device == 'cpu'", "reason": "needs a GPU"}],
        "dtypes": ["float32", "int32"],
        "kernels": {
            "sound": "a_module_that_is_missing:relu",
            "loose": {"python": "torch.relu", "tolerance": {"rtol": 0.1, "atol": 0}},
            "plain": {"python": "torch.relu", "dtypes": ["float32"], "variants": []},
            "whole": {"python": "torch.relu", "dtypes": ["int32"], "variants": ["wide"]},
            "excused": {"python": "torch.relu", "xfail": [{"when": "variant == 'nan'", "reason": "known"}]},
        },
    },
}


@pytest.fixture(scope="module")
def run(shared_project):
    shared_project.write("specs.yaml", yaml.safe_dump_all({"op": op, **spec} for op, spec in SPECS.items()))
    return shared_project.run("specs.yaml", "-j", 1, command="audit")


def mutants(run, op, outcome="survived", kernel=None):
    (audit,) = [each for each in run.report["audits"] if (each["op"], each["kernel"]) == (op, kernel)]
    assert audit["status"] in ("pass", "fail"), audit["message"]
    return {each["kind"]: each for each in audit["mutants"] if each["outcome"] == outcome}


@pytest.mark.parametrize(
    "op",
    [
        "bare",
        "symmetric",
        "domain",
        "fixed",
        "built",
        "nonzero",
        "only_round_sizes",
        "admitted",
        "either_sign",
        "any_tie",
        "suites",
    ],
)
def test_no_blind_spot(run, op):
    assert not mutants(run, op)
    assert {"zeros"} <= mutants(run, op, "caught").keys()


def test_every_kind_is_caught_by_a_spec_with_defaults(run):
    listed = {each["kind"] for audit in run.report["audits"] for each in audit["mutants"]}
    assert len(listed) == 14
    assert listed - mutants(run, "bare", "caught").keys() == {"other-operator"}
    assert "other-operator" in mutants(run, "symmetric", "caught")


@pytest.mark.parametrize(
    ("op", "kind"),
    [
        ("symmetric", "swapped"),
        ("domain", "copy"),
        ("domain", "nan-swallowed"),
        ("fixed", "copy"),
        ("built", "copy"),
        ("nonzero", "constant"),
        ("only_round_sizes", "tail-unwritten"),
        ("admitted", "narrowed"),
        ("either_sign", "wrong-sign"),
    ],
)
def test_a_mutant_that_is_right_within_the_domain_does_not_count(run, op, kind):
    assert kind in mutants(run, op, "unproven")


@pytest.mark.parametrize(
    ("op", "kind", "edits"),
    [
        ("positive", "copy", ["remove the `values` of x"]),
        ("positive", "sign-ignored", ["remove the `values` of x"]),
        ("positive", "nan-swallowed", ["add `nan` to `variants`"]),
        ("positive", "flushed", ["add `tiny` to `variants`"]),
        ("drawn", "copy", ["remove the `values` of x"]),
        ("zero", "constant", ["add `nan` to `variants`"]),
        ("round_sizes", "tail-unwritten", ["add `tail` to `variants`"]),
        ("large", "tail-unwritten", ["add `tail` to `variants`"]),
        ("total", "tail-unread", ["add `tail` to `variants`"]),
        ("equal_operands", "swapped", ["remove the `values` of x and y"]),
        ("equal_operands", "zeros", ["remove the `values` of x and y"]),
        ("skipped", "nan-swallowed", ['lift the `skip` or `xfail` that says "no NaN yet"']),
        ("xfailed", "nan-swallowed", ['lift the `skip` or `xfail` that says "loses NaN"']),
        ("loose_half", "scaled", ["use `tolerance: auto`"]),
        ("loose", "narrowed", ["use `tolerance: auto`"]),
        ("loose_gradient", "scaled", ["use `tolerance: auto`"]),
        ("loose_second", "scaled", ["use `tolerance: auto`"]),
        ("weak_check", "zeros", ["tighten or remove the `check` of out"]),
    ],
)
def test_a_survivor_and_its_fix(run, op, kind, edits):
    assert mutants(run, op)[kind]["fix"]["edits"] == edits
    assert run.code == 1


def test_a_survivor_names_the_output_and_the_dtype(run):
    assert mutants(run, "loose_half")["scaled"]["description"].endswith("in bfloat16")
    assert mutants(run, "loose_second")["scaled"]["description"].startswith("makes b ")
    assert mutants(run, "loose_gradient")["scaled"]["description"].startswith("makes x.grad ")


def test_a_witness_gives_the_input_and_both_answers(run):
    witness = mutants(run, "positive")["copy"]["witness"]
    x = witness["inputs"]["x"]
    assert float(x) < 0
    assert witness["message"].endswith(f"is {x}, and should be 0")
    assert f"for x = {x} (float32, [37]): {witness['message']}" in run.out


def test_each_kernel_has_its_own_cases_and_needs_no_device(run):
    found = {name: set(mutants(run, "own", kernel=name)) for name in SPECS["own"]["kernels"]}
    assert found == {
        "sound": set(),
        "loose": {"scaled", "narrowed"},
        "plain": {"nan-swallowed", "flushed"},
        "whole": set(),
        "excused": {"nan-swallowed"},
    }


def test_opspec_run_agrees_before_and_after_the_fix(run, project):
    """The same wrong kernels, written out."""
    flush = "x.relu().masked_fill(x < 1e-6, 0)"
    trials = [
        ("positive", "copy", "x.clone()", {"inputs": ["x"]}),
        ("positive", "flushed", flush, {"variants": ["tiny"]}),
        ("skipped", "nan-swallowed", "x.relu().masked_fill(x != x, 0)", {"skip": []}),
        ("total", "tail-unread", "x[: len(x) // 16 * 16].sum()", {"variants": ["values", "tail"]}),
        ("loose_half", "scaled", "x.relu() * (1.1 if x.dtype == torch.bfloat16 else 1)", {"tolerance": "auto"}),
    ]
    for name, edited in (("before", False), ("after", True)):
        documents = [
            {"op": op, **SPECS[op], **(edit if edited else {}), "kernels": {kind: kernel}}
            for op, kind, kernel, edit in trials
        ]
        project.write(f"{name}.yaml", yaml.safe_dump_all(documents))
    before = project.run("before.yaml", "-j", 1)
    assert before.code == 0, before.out
    after = project.run("after.yaml", "-j", 1)
    for op, kind, _, _ in trials:
        case = mutants(run, op)[kind]["fix"]["case"].replace("/golden/", f"/{kind}/")
        assert after.statuses(id=case) == {"fail"}
