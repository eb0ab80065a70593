"""Options and exit statuses of run, check and new."""

import os
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest

from opspec.cli.options import duration


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--shard", "0/2"], "I from 1 to N"),
        (["--shard", "3/2"], "I from 1 to N"),
        (["--dtype", "flaot16"], "did you mean 'float16'"),
        (["--timeout", "nan"], "positive"),
        (["--sanitize", "--scheduler", "no-such-scheme://"], "cannot go with --scheduler"),
        (["-j", "0"], "--jobs"),
        (["--json", "k.py/out.json"], "cannot write k.py/out.json"),
        (["--json", "_bare.yaml"], "is a spec's"),
        (["--dump", "k.py/dump"], "--dump"),
        (["--device", "toaster"], "toaster"),
        (["missing.yaml"], "missing.yaml"),
        (["_bare.yaml"], "has no kernel"),
    ],
)
def test_bad_usage_runs_nothing(project, write_spec, words, complaint):
    write_spec(project, "a", "leaves_children")
    project.write("_bare.yaml", "{op: bare, golden: -x}")
    run = project.opspec("run", "a.yaml", *words)
    assert run.code == 2
    assert complaint in run.err
    assert "Traceback" not in run.err
    assert not (project.path / "children").exists()


def test_version_and_help(project):
    assert project.opspec("--version").out == f"opspec {version('opspec')}\n"
    assert "Run the specs in these files" in project.opspec("--help").out
    assert project.opspec("rnu").code == 2


def test_only_skips_is_no_success(project, write_spec):
    write_spec(project, "a", "right", more="skip: [{when: true, reason: later}]")
    run = project.run()
    assert (run.code, run.statuses()) == (5, {"skip"})


def test_the_parent_imports_neither_torch_nor_the_kernel(project, write_spec):
    write_spec(project, "a", "right")
    project.write("select.py", "raise SystemExit('this is not the standard library')")
    script = """
import atexit, sys
atexit.register(lambda: print("imported:", {"torch", "numpy", "k"} & set(sys.modules)))
from opspec.cli import main
main()
"""
    command = [sys.executable, "-I", "-c", script, "run", ".", "--device", "cpu"]
    done = subprocess.run(command, cwd=project.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "imported: set()" in done.stdout


def test_last_failed(project, write_spec):
    write_spec(project, "a", "right", "wrong")
    first = project.run(".", "--last-failed", "--seed", 7)
    assert len(first.cases) == 6
    assert "running them all" in first.err
    failed = {case["id"] for case in first.where(status="fail")}
    assert len(failed) == 3

    stopped = project.run(".", "--last-failed", "-x", "-j", 1)
    assert {case["id"] for case in stopped.cases} == failed
    assert [case["status"] for case in stopped.cases] == ["fail", "skip", "skip"]
    assert "--seed 7" in stopped.out

    project.write("k.py", "right = lambda x: -x\nwrong = lambda x: x + 1 if len(x) == 3 else -x")
    assert [case["status"] for case in project.run(".", "--last-failed").cases] == ["pass", "fail", "pass"]
    assert [case["shapes"]["x"] for case in project.run(".", "--last-failed").cases] == [[3]]


def test_two_runs_at_once_share_the_record_of_failures(project, write_spec, watcher):
    for name in "ab":
        write_spec(project, name, "right", "wrong", shapes="[[3]]")
    runs = [watcher.start(project, "run", f"{name}.yaml", "-j", 1) for name in "ab"]
    assert [(run.communicate(timeout=120)[1], run.returncode) for run in runs] == [("", 1)] * 2
    again = project.run(".", "--last-failed")
    assert [case["id"] for case in again.cases] == ["a/wrong/int32/3/base", "b/wrong/int32/3/base"]


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="needs a machine whose default device is the CPU")
def test_a_case_is_found_on_the_default_device_whatever_was_expected(project, write_spec):
    write_spec(project, "a", "right", more="where: device == 'cpu'")
    project.write("bin/nvidia-smi", "#!/bin/sh").chmod(0o755)  # as with a driver, but a torch without CUDA
    path = f"{project.path / 'bin'}:{os.environ['PATH']}"
    run = project.opspec("run", ".", "--case", "a/right/int32/3/base", env={"PATH": path})
    assert run.code == 0, run.err


def test_check_gives_a_command_that_reruns_its_failure(project):
    project.write("my kernels.py", "import torch\nrelu = lambda x: torch.where(x > 0, x, 0)")
    run = project.run("relu", "my kernels.py:relu", "--dtype", "fp32", "--variant", "base,nan", command="check")
    assert run.code == 1
    assert {case["dtype"] for case in run.cases} == {"float32"}
    assert (run.statuses(variant="base"), run.statuses(variant="nan")) == ({"pass"}, {"fail"})
    (line,) = {line.strip() for line in run.out.splitlines() if line.strip().startswith("opspec check")}
    again = project.opspec(*shlex.split(line)[1:])
    assert again.code == 1
    assert line in again.out


def test_check_of_an_unknown_op(project):
    run = project.opspec("check", "sofmax", "torch.softmax")
    assert run.code == 2
    assert "'softmax'" in run.err


def test_new_writes_specs_that_run(project):
    for op in ("softmax", "rms_norm", "my-op"):
        assert project.opspec("new", op).code == 0
    assert "softmax(x, dim=...)" in (project.path / "specs/softmax.yaml").read_text()
    run = project.run("specs", "--dtype", "float32", "--variant", "base")
    assert run.code == 0
    assert {case["op"] for case in run.where(status="pass")} == {"softmax", "rms_norm", "my-op"}


def test_new_shows_how_to_keep_to_one_value_of_an_attr(project):
    project.opspec("new", "softmax")
    spec = project.path / "specs/softmax.yaml"
    assert "/dim=0/" in project.opspec("list", "--cases").out
    spec.write_text(spec.read_text().replace("# where:", "where:"))
    assert {case.split("/")[4] for case in project.opspec("list", "--cases").out.split()} == {"dim=-1"}


def test_the_where_that_new_suggests_adds_no_case(project):
    project.opspec("new", "var")
    spec = project.path / "specs/var.yaml"
    before = set(project.opspec("list", "--cases").out.split())
    spec.write_text(spec.read_text().replace("# where:", "where:"))
    after = set(project.opspec("list", "--cases").out.split())
    assert set() < {case for case in after if not case.endswith("/sizes")} < before  # those move to allowed sizes


def test_new_never_overwrites(project):
    mine = project.write("specs/relu.yaml", "mine")
    run = project.opspec("new", "relu")
    assert (run.code, mine.read_text()) == (2, "mine")
    assert "there already" in run.err
    assert project.opspec("new", "../relu").code == 2


def test_a_check_compares_dtypes_as_where_does(project):
    rule = "dtype == bool and x.dtype is not float16 and x.dtype in (int, bool)"
    check = f"{rule} and out.dtype is float32 and type(x.ndim) is int"
    text = f"op: a\nkernel: x.float()\nshapes: [[4]]\ndtypes: [bool, int8]\nvariants: []\nwhere: {rule}\n"
    run = project.run(project.write("a.yaml", f"{text}outputs: {{out: {{check: '{check}'}}}}"))
    assert [case["id"] for case in run.where(status="pass")] == ["a/python/bool/4/base"]


def test_dtypes_inside_an_attr_are_torchs(project):
    text = "op: a\ngolden: x.int()\nkernel: x.to(via[0]).to(to['dtype'])\nshapes: [[4]]\ndtypes: int8\nvariants: []\n"
    run = project.run(project.write("a.yaml", text + "attrs: [{via: [torch.int64], to: {dtype: torch.int32}}]"))
    assert run.statuses() == {"pass"}


@pytest.mark.parametrize(
    ("typed", "seconds"), [("1e-3", 0.001), ("30 s", 30), ("5M", 300), ("2min", 120), (".5h", 1800)]
)
def test_a_time_may_have_a_unit(typed, seconds):
    assert duration(None, None, typed) == seconds
