import json
import shlex
import subprocess
import sys

import pytest

import opspec


def test_importing_costs_nothing():
    script = "import sys, opspec.pytest_plugin; print(*sorted(m for m in sys.modules if m.startswith('opspec')))"
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert out.split() == ["opspec", "opspec.pytest_plugin"]


def test_every_public_name_is_there_and_documented(root):
    manual = (root / "docs/api.md").read_text(encoding="utf-8")
    for name in opspec.__all__:
        assert getattr(opspec, name).__name__ == name
        assert f"| `{name}" in manual


def test_load_run_write_and_read(project, write_spec, watcher):
    path = write_spec(project, "a", "right", "wrong", "segfault", "aborts")
    before = watcher.descendants()
    results = opspec.run_specs(opspec.load_specs(path), match=["right", "wrong", "seg"], dtypes="i32", device="cpu")
    assert set(watcher.descendants()) <= set(before)
    assert (results.summary["pass"], results.summary["fail"], results.exit_code) == (5, 4, 1)
    assert {result.kind for result in results if result.status == "fail"} == {"mismatch", "crash"}

    report = project.path / "out.json"
    opspec.write_report(results, "json", report)
    assert json.loads(report.read_text())["summary"] == results.summary
    assert [(r.id, r.status) for r in opspec.read_results(report)] == [(r.id, r.status) for r in results]


def test_a_rerun_tests_the_kernel_that_was_given(project, write_spec):
    specs = opspec.load_specs(write_spec(project, "a", "right", shapes="[[2]]"), kernel="x + 1")
    results = opspec.run_specs(specs, device="cpu", jobs=1)
    (failure,) = results
    assert project.opspec(*shlex.split(results.rerun(failure))[1:]).code == 1


def test_mistakes_are_exceptions(project):
    with pytest.raises(opspec.SpecError, match=r"a\.yaml:1:"):
        opspec.load_specs(project.write("a.yaml", "{op: a, golden: -x, dtypse: []}"))
    with pytest.raises(opspec.SpecError, match="no kernel"):
        opspec.run_specs(opspec.load_specs(project.write("b.yaml", "{op: b, golden: -x}")))
    with pytest.raises(ValueError, match="jobs"):
        opspec.run_specs([], jobs=0)
