"""JAX, Paddle, CuPy and Inductor. In the project's specs, kernels named right* must pass."""

import importlib.util
import os
from functools import cache
from pathlib import Path

import pytest

PROJECT = Path(__file__).with_name("frameworks_project")
TRAINABLE = [("jax", "cpu"), ("paddle", "cpu"), pytest.param("jax", "cuda", marks=pytest.mark.gpu)]
CUPY = pytest.param("cupy", "cuda", marks=pytest.mark.gpu)
INDUCTOR = [("inductor", "cpu"), pytest.param("inductor", "cuda", marks=pytest.mark.gpu)]


@pytest.fixture(scope="module")
def run_of(shared_project):
    @cache
    def run_of(name, device):
        if name != "inductor" and not importlib.util.find_spec(name):
            pytest.skip(f"needs {name}")
        # One worker, since each pays for the framework's import.
        return shared_project.run(PROJECT / f"{name}.yaml", "-j", 1, device=device)

    return run_of


@pytest.mark.parametrize(("name", "device"), [*TRAINABLE, CUPY, *INDUCTOR])
def test_right_kernels_pass_and_wrong_ones_fail(run_of, name, device):
    run = run_of(name, device)
    right = [case for case in run.cases if case["kernel"].startswith("right")]
    assert right
    assert [(case["id"], case["message"]) for case in right if case["status"] != "pass"] == []
    assert run.statuses(kernel="wrong") == {"fail"}
    assert run.kinds(kernel="wrong") == {"mismatch"}


@pytest.mark.parametrize(("name", "device"), TRAINABLE)
def test_the_frameworks_own_backward_is_judged(run_of, name, device):
    run = run_of(name, device)
    assert run.statuses(kernel="bad_backward", variant="base") == {"pass"}
    assert "x.grad" in run.where(kernel="bad_backward", variant="grad", status="fail")[0]["message"]


@pytest.mark.parametrize(("name", "device"), [("paddle", "cpu"), CUPY])
def test_a_changed_input_is_seen(run_of, name, device):
    assert run_of(name, device).kinds(kernel="in_place") == {"mutated"}


def test_a_missing_extra_is_a_skip_that_says_how_to_get_it(project):
    if importlib.util.find_spec("cupy"):
        pytest.skip("CuPy is installed")
    project.write("cupy", "#!/bin/sh\n").chmod(0o755)  # a program of that name is not the module
    run = project.run(PROJECT / "cupy.yaml", env={"PATH": f"{project.path}:{os.environ['PATH']}"})
    assert (run.code, run.statuses()) == (5, {"skip"})
    assert 'pip install ".[cupy]"' in run.out


@pytest.mark.parametrize(("kernel", "words"), [("cinn", "built without CINN"), ("beyond", "uint32")])
def test_what_the_cpu_wheel_of_paddle_lacks_is_a_skip(run_of, kernel, words):
    (case,) = run_of("paddle", "cpu").where(kernel=kernel)
    assert case["status"] == "skip"
    assert words in case["message"]


def test_inductor_never_falls_back_to_eager(run_of):
    assert run_of("inductor", "cpu").kinds(kernel="graph_break") == {"load"}
