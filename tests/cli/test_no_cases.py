"""A spec that `where` leaves without cases is named."""

import subprocess
import sys

import pytest

HEAD = "golden: -x\nkernel: -x\nshapes: [[4]]\nvariants: []\n"
NAMED = "empty.opspec.yaml:6:8: empty has no cases"


@pytest.fixture(scope="module")
def user(shared_project):
    shared_project.write("full.opspec.yaml", f"op: full\n{HEAD}where: x.ndim == 1")
    shared_project.write("empty.opspec.yaml", f"op: empty\n{HEAD}where: x.ndim == 2 and device != 'mps'")
    return shared_project


def test_it_fails_the_run_and_the_reports_made_from_it(user):
    run = user.run("full.opspec.yaml", "empty.opspec.yaml", "-q")
    assert (run.code, run.statuses()) == (1, {"pass"})
    merged = user.opspec("report", "_report.json", "--junit", "out.xml")
    assert merged.code == 1
    assert NAMED in run.out and NAMED in merged.out and NAMED in (user.path / "out.xml").read_text()


def test_a_selection_that_leaves_it_out_is_no_fault(user):
    user.write("other.yaml", f"op: other\n{HEAD}where: x.ndim == 1")
    run = user.run(".", "-k", "full")
    assert run.code == 0 and "no cases" not in run.out


def test_what_may_be_meant_is_only_named(project):
    project.write("device.yaml", f"op: a\n{HEAD}where: device == 'npu'")
    project.write("suites.yaml", f"op: b\n{HEAD}where: x.ndim == 1\nsuites: {{one: {{}}, two: {{shapes: [[2, 2]]}}}}")
    project.write("kernel.yaml", f"op: c\n{HEAD}where: kernel == 'k'".replace("kernel: -x", "kernels: {k: -x, j: -x}"))
    project.write("grad.yaml", f"op: d\n{HEAD}where: variant == 'grad'")
    run = project.run()
    assert run.code == 0
    assert [line.split(": ")[1] for line in run.out.splitlines() if "no cases" in line] == [
        "a has no cases on cpu",
        "c has no cases for the kernel j",
        "b/two has no cases",
    ]


def test_a_suite_that_its_own_where_empties_fails(project):
    project.write("a.yaml", f"op: a\n{HEAD}suites: {{one: {{}}, two: {{where: x.ndim == 2}}}}")
    run = project.run()
    assert run.code == 1 and "a/two has no cases" in run.out


def test_under_pytest(user):
    command = [sys.executable, "-m", "pytest", "--opspec-device=cpu"]
    out = subprocess.run(command, cwd=user.path, capture_output=True, text=True).stdout
    assert "1 failed, 1 passed" in out and NAMED in out
