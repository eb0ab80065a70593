"""Results that come back in dicts and objects."""

import subprocess
import sys

import pytest

KERNELS = """
from types import SimpleNamespace

def golden(x): return -x, {"low": x * 2, "high": x * 3}
def right(x): return -x, {"high": x * 3, "low": x * 2}
def renamed(x): return -x, {"b": x * 2, "a": x * 3}
def swapped(x): return -x, {"high": x * 2, "low": x * 3}
def with_state(x): return -x, SimpleNamespace(state=x + 1)
"""
SPECS = """
op: nested
golden: k.py:golden
kernels: {right: k.py:right, renamed: k.py:renamed, swapped: k.py:swapped}
shapes: [[5]]
variants: [grad]
---
{op: in_golden, golden: k.py:with_state, kernel: -x, shapes: [[5]], variants: []}
---
{op: in_kernel, golden: -x, kernel: k.py:with_state, shapes: [[5]], variants: []}
"""


@pytest.fixture(scope="module")
def run(shared_project):
    shared_project.write("k.py", KERNELS)
    return shared_project.run(shared_project.write("a.yaml", SPECS), "--dump", "dumps")


def test_a_dict_counts_by_the_goldens_keys_or_else_by_order(run):
    assert run.statuses(kernel="right") == run.statuses(kernel="renamed") == {"pass"}
    assert run.statuses(kernel="swapped") == {"fail"}


def test_a_dumps_script_reads_the_dict_alike(run, shared_project):
    script = min(shared_project.path.glob("dumps/**/repro.py"))
    assert run.kinds(kernel="swapped") == {"mismatch"}
    assert subprocess.run([sys.executable, script], capture_output=True).returncode == 1
    shared_project.write("k.py", KERNELS + "swapped = right\n")
    assert subprocess.run([sys.executable, script], capture_output=True).returncode == 0


def test_a_tensor_in_the_goldens_object_is_noted_as_not_compared(run):
    assert "not compared, such as the golden's out[1].state" in run.where(op="in_golden")[0]["notes"][0]
    assert [(case["status"], case.get("notes") or None) for case in run.where(op="in_kernel")] == [("pass", None)]
