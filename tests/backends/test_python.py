"""The `python` form with torch and NumPy. In the project's specs, kernels named right* must pass."""

import shutil
from pathlib import Path

import pytest

from opspec.expr.references import is_reference

PROJECT = Path(__file__).with_name("python_project")


@pytest.fixture(scope="module")
def run(shared_project):
    shutil.copytree(PROJECT, shared_project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    shared_project.write(
        "off.yaml", "{op: off, golden: x + 1, shapes: [[3]], kernel: {python: x + 1, compile: inductor}}"
    )
    return shared_project.run(env={"TORCHDYNAMO_DISABLE": "1", "PYTHONDONTWRITEBYTECODE": ""})


def message(run, op, kernel):
    return run.where(op=op, kernel=kernel)[0]["message"]


def test_right_kernels_pass(run):
    right = [case for case in run.cases if case["kernel"].startswith("right")]
    assert len(right) > 50
    assert [(case["id"], case["message"]) for case in right if case["status"] != "pass"] == []


@pytest.mark.parametrize("op", ["calls", "numpy_golden", "norm", "jit", "in_place", "siblings_one"])
def test_wrong_kernels_fail(run, op):
    assert run.kinds(op=op, kernel="wrong") == {"mismatch"}


def test_a_dict_of_the_outputs_counts_by_name(run):
    assert run.kinds(op="mapping", kernel="swapped") == {"mismatch"}


@pytest.mark.gpu
def test_functions_and_modules_on_a_gpu(project):
    run = project.run(PROJECT / "calls.yaml", device="cuda")
    right = [case for case in run.cases if case["kernel"].startswith("right")]
    assert {"calls", "numpy", "norm", "linear", "jit"} <= {case["op"] for case in right}
    assert [(case["id"], case["message"]) for case in right if case["status"] != "pass"] == []
    assert {(case["op"], case["kind"]) for case in run.where(kernel="wrong")} == {
        (op, "mismatch") for op in ("calls", "numpy_golden", "norm", "jit", "in_place")
    }
    assert run.kinds(kernel="frozen_bias", variant="grad") == {"mismatch"}


@pytest.mark.parametrize(
    ("op", "kernel", "words"),
    [
        ("calls", "lacks_attr", "ops.py:fixed has no parameter 'factor'"),
        ("calls", "lacks_attr", 'args: "x"'),
        ("calls", "builtin_lacks_attr", "torch.relu has no parameter 'factor'"),
        ("calls", "lacks_input", "missing a required argument: 'y'"),
        ("calls", "misspelt", "did you mean 'scale'?"),
        ("calls", "broken", "no such toolchain"),
        ("linear", "renamed", "'layer.weight' has no match"),
    ],
)
def test_what_cannot_be_called_is_a_load_error(run, op, kernel, words):
    assert run.kinds(op=op, kernel=kernel) == {"load"}
    assert words in message(run, op, kernel)


def test_numpy_gets_the_tensors_own_memory_and_strides(run):
    assert run.kinds(op="numpy", kernel="in_place") == {"mutated"}
    assert run.statuses(op="numpy", kernel="ignores_strides", variant="base") == {"pass"}
    assert run.kinds(op="numpy", kernel="ignores_strides", variant="transposed") == {"mismatch"}


def test_what_numpy_lacks_is_a_skip(run):
    assert run.statuses(op="numpy", kernel="beyond") == {"skip"}
    assert message(run, "numpy", "beyond") == "NumPy has no bfloat16"
    assert run.statuses(op="numpy", kernel="gradient", variant="grad") == {"skip"}


def test_shared_weights_get_gradients(run):
    assert run.statuses(op="linear", kernel="frozen_bias", variant="base") == {"pass"}
    assert "bias.grad" in run.where(op="linear", kernel="frozen_bias", variant="grad")[0]["message"]


def test_buffers_are_shared_too(run):
    assert run.kinds(op="statistics", kernel="own_statistics") == {"mismatch"}


def test_a_compiler_that_is_turned_off_gives_no_pass(run):
    assert run.statuses(op="off") == {"skip"}


def test_nothing_is_left_in_the_users_folder(run, shared_project):
    assert run.cases
    assert list(shared_project.path.rglob("__pycache__")) == []


@pytest.mark.parametrize("text", ["torch.relu", "a.b:c", "k:f", "my dir/é.py:f", "../k.py:Class.apply"])
def test_references(text):
    assert is_reference(text, names={"x"})


@pytest.mark.parametrize("text", ["x", "x.T", "x[:, 0]", "lambda t:t", "torch.relu(x)", "1.5"])
def test_expressions(text):
    assert not is_reference(text, names={"x"})


def test_options_that_do_not_go_together_are_spec_errors(project):
    project.write("k.py", "")
    project.write(
        "bad.yaml",
        """
        op: relu
        golden: torch.relu
        kernels:
          a: {python: k.py:f, framework: numpy, compile: inductor}
          b: {python: k.py:f, framework: jax, init: "3"}
          c: {triton: k.py:f}
        """,
    )
    listed = project.opspec("list", "bad.yaml")
    assert listed.code == 2
    for words in ("'inductor' compiles torch", "'init' builds a torch module", "needs a grid"):
        assert words in listed.err
