"""When a failure cannot be shrunk or saved, and dumps that were saved earlier."""

import json
import shutil
from pathlib import Path

import pytest
import torch

import opspec

STORED = Path(__file__).with_name("version1")
NAME = "tail-python-float32-37-BLOCK-32-base-c6f2b492"
KERNELS = """
import os, resource, signal
import torch

def once(x):
    try:
        os.mkdir("called")
    except FileExistsError:
        return x.relu()
    return -x.relu()

def fills_the_disk(x):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, resource.RLIM_INFINITY))
    return -x.relu()

def many(x, error):
    raise ValueError(error)
"""
SPECS = """
{extends: _relu.yaml, op: once, kernel: k.py:once}
---
{extends: _relu.yaml, op: full, kernel: k.py:fills_the_disk}
---
{extends: _relu.yaml, op: vast, golden: "x.expand(2**20, 37)", kernel: "1 / 0", inputs: {x: {dtype: int64}}}
---
{extends: _relu.yaml, op: many, kernel: k.py:many, shapes: [[1]], config: {error: [a, b, c, d, e, f]}}
---
{extends: _relu.yaml, op: tail, kernel: kernels.py:tail, config: {BLOCK: [32]}}
---
{extends: _relu.yaml, op: known, kernel: "-x", xfail: [{when: "True", reason: known}]}
---
{extends: _relu.yaml, op: absent, kernel: k.py:absent}
"""


@pytest.fixture(scope="module")
def run(shared_project):
    shutil.copytree(STORED.with_name("project"), shared_project.path, dirs_exist_ok=True)
    shared_project.write("k.py", KERNELS)
    shared_project.write("limits.yaml", SPECS)
    shared_project.write(f"dumps/{NAME}/manifest.json", "from an earlier run")
    return shared_project.run("limits.yaml", "-j", "1", "--dump", "dumps", "--timeout", "60")


def extra(run, op):
    (case,) = run.where(op=op)
    assert case["status"] == "fail"
    return case["extra"]


def test_a_full_disk_changes_no_verdict_and_leaves_nothing(run, shared_project):
    assert (run.code, run.kinds(op="full")) == (1, {"mismatch"})
    assert extra(run, "full") == {"not_dumped": "cannot write it: File too large"}
    assert "not saved: cannot write it" in run.out
    named = {case["extra"]["dump"] for case in run.cases if "dump" in (case["extra"] or {})}
    assert named == {f"dumps/{path.name}" for path in (shared_project.path / "dumps").iterdir()}


def test_a_dump_has_a_size_limit(run):
    assert extra(run, "vast") == {"not_dumped": "it would take more than 256 MiB"}


def test_a_kernel_has_a_limit_of_causes(run):
    assert sorted(next(iter(case["extra"])) for case in run.where(op="many")) == ["dump"] * 5 + ["not_dumped"]


def test_a_failure_that_does_not_come_again_is_saved_with_a_caveat(run):
    assert extra(run, "once")["caveat"] == "this script cannot show the fault: it comes and goes"


def test_errors_and_expected_failures_are_not_saved(run):
    assert [(case["status"], case["extra"]) for op in ("absent", "known") for case in run.where(op=op)] == [
        ("error", None),
        ("xfail", None),
    ]


def test_a_new_dump_replaces_the_old_and_has_all_that_version_1_had(run, shared_project):
    assert extra(run, "tail") == {"dump": f"dumps/{NAME}"}
    old, new = (
        json.loads((folder / "manifest.json").read_text()) for folder in (STORED, shared_project.path / "dumps" / NAME)
    )
    assert old.keys() <= new.keys()
    assert all(old[key] == new[key] for key in ("version", "id", "kind", "config", "inputs", "output", "golden"))


def test_version_1_is_read():
    dump = opspec.read_dump(STORED)
    x, out, golden = dump["inputs"]["x"], dump["output"]["out"], dump["golden"]["out"]
    assert (dump["kind"], dump["config"], x.shape, golden.dtype) == ("unwritten", {"BLOCK": 32}, (37,), torch.float64)
    assert torch.equal(golden.float(), x.relu())
    assert torch.equal(out[:32], x.relu()[:32])
    assert out[32:].isnan().all()


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"version": 1', '"version": 2', "of version 2"),
        ('"x.bin"', '"../x.bin"', "outside its folder"),
        ('"offset": 0', '"offset": 1', "damaged"),
        ('"float64"', '"load"', "damaged"),
    ],
)
def test_a_dump_that_cannot_be_trusted_is_refused(tmp_path, old, new, said):
    manifest = shutil.copytree(STORED, tmp_path / "dump") / "manifest.json"
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(ValueError, match=said):
        opspec.read_dump(manifest.parent)
