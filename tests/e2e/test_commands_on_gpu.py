"""What other tests cover in full on a CPU, once on a GPU."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu
DEVICE = "cuda"
TESTS = Path(__file__).parent.parent
MATCHING = f"""
import opspec, pytest, torch, triton, triton.language as tl

@triton.jit
def double(x, out, n, beyond):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.store(out + i, tl.load(x + i, mask=i < n) * 2, mask=i < n + beyond)

def launch(x, beyond):
    out = torch.empty_like(x)
    double[(triton.cdiv(x.numel(), 64),)](x, out, x.numel(), beyond)
    return out

def softmax(x, factor=1.0):
    return (x.float().softmax(-1) * factor).to(x.dtype)

x = torch.randn(37, 101, device="{DEVICE}", dtype=torch.float16)
opspec.assert_matches(launch, lambda x, beyond: x * 2, (x, 0), variants="values")
opspec.assert_matches(softmax, lambda x: x.softmax(-1), x, variants=["values", "layouts", "grad"])
for beyond, kind in ((1, "overrun"), (-1, "unwritten")):
    with pytest.raises(AssertionError, match=kind):
        opspec.assert_matches(launch, lambda x, beyond: x * 2, (x, beyond))
with pytest.raises(AssertionError, match="mismatch"):
    opspec.assert_matches(lambda x: softmax(x, 1.01), lambda x: x.softmax(-1), x)
"""
# On one core, an autograd thread would still be letting go of the backward pass as Python shuts down, and abort.
PROGRAM = f"""
import os, torch
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
model = torch.nn.Sequential(torch.nn.Linear(16, 24), torch.nn.LayerNorm(24)).to("{DEVICE}")
model(torch.randn(5, 16, device="{DEVICE}")).softmax(-1).square().sum().backward()
"""


def outcomes(run, op, variant):
    return {case["kernel"]: case["kind"] or case["status"] for case in run.where(op=op, variant=variant)}


def test_assert_matches(project):
    done = subprocess.run([sys.executable, project.write("match.py", MATCHING)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_recorded_specs_pass(project):
    recorded = project.opspec("record", "-o", "specs", project.write("train.py", PROGRAM))
    assert recorded.code == 0, recorded.err
    run = project.run("specs", "--variant", "base", "-j", 2, device=DEVICE)
    assert run.code == 0, run.out
    assert {"linear", "layer_norm", "softmax"} <= {case["op"] for case in run.where(status="pass")}


@pytest.mark.parametrize(("tolerance", "code"), [("auto", 0), ("{atol: 100}", 1)])
def test_an_audit(project, tolerance, code):
    project.write("a.yaml", f"{{op: a, extends: softmax, dtypes: [float16], tolerance: {tolerance}}}")
    run = project.opspec("audit", "a.yaml", "--device", DEVICE, "-j", 2)
    assert run.code == code and "Traceback" not in run.err, run.out + run.err


def test_batch_invariance_and_opcheck(project):
    run = project.run(TESTS / "execute/properties_project/host.yaml", "-j", 1, device=DEVICE)
    assert outcomes(run, "row_sum", "batch_invariant").items() >= {"split": "property", "one_row": "mismatch"}.items()
    assert outcomes(run, "scale", "batch_invariant")["ok"] == "pass"
    assert outcomes(run, "double", "opcheck").items() >= {"ok": "pass", "wrong_fake": "property"}.items()


def test_a_module_in_training_mode(project):
    run = project.run(TESTS / "outputs/project/outputs.yaml", "-k", "batch_norm", "-j", 1, device=DEVICE)
    assert outcomes(run, "batch_norm", "base").items() >= {"right": "pass", "biased": "mismatch"}.items()
