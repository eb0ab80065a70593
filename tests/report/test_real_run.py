"""From a faulty kernel to what its author reads."""

import shlex

import pytest

KERNEL = """
import torch

def relu(x, BLOCK):
    print("launching [bold]now")
    out, whole = torch.empty(x.shape, dtype=x.dtype), x.numel() // BLOCK * BLOCK
    out.view(-1)[:whole] = torch.relu(x).view(-1)[:whole]
    return out
"""
SPEC = """
op: relu
golden: torch.relu
kernel: relu.py:relu
shapes: [[1], [37], [100], [256], [781], [1000], [1024], [33, 100], [5, 7, 9], [4, 256]]
dtypes: [floats, float64, int32]
config: {BLOCK: [32, 64, 256]}
variants: []
"""


@pytest.fixture(scope="module")
def run(shared_project):
    shared_project.write("my ops/relu.py", KERNEL)
    shared_project.write("my ops/relu.yaml", SPEC)
    return shared_project.run("my ops/relu.yaml", "--seed", "3", env={"COLUMNS": "80"})


def test_a_hundred_failures_are_one_diagnosis_on_one_screen(run):
    assert run.report["summary"]["fail"] == 105
    assert len(run.out.splitlines()) <= 24
    told = " ".join(run.out.split())
    assert told.count("opspec run") == 1
    assert "105 of 150 cases: every size that is no multiple of BLOCK, in all dtypes" in told
    assert "out[32:37] was never written" in told
    assert "| launching [bold]now" in told


def test_the_command_reruns_that_case(run, shared_project):
    (line,) = (line for line in run.out.splitlines() if "opspec run" in line)
    (case,) = shared_project.run(*shlex.split(line)[2:]).cases
    (first,) = run.where(id=case["id"])
    assert (case["kind"], case["evidence"]) == ("unwritten", first["evidence"])
