"""A plug-in device without float64, played by stand_in/. No real NPU is involved."""

import importlib.util
import json
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

PROJECT = Path(__file__).with_name("project")
PLUGGED_IN = {
    "PYTHONPATH": os.pathsep.join(filter(None, [str(PROJECT.with_name("stand_in")), os.getenv("PYTHONPATH")])),
    "CUDA_VISIBLE_DEVICES": "",
}
TORCH = tuple(map(int, metadata.version("torch").split(".")[:2]))
pytestmark = pytest.mark.skipif(TORCH < (2, 10), reason="the stand-in needs torch 2.10")
needs_triton = pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs Triton")


def python(*words, **variables):
    environment = {**os.environ, **PLUGGED_IN, **variables}
    return subprocess.run([sys.executable, *words], env=environment, capture_output=True, text=True, timeout=600)


@pytest.fixture(scope="module")
def devices_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("devices")


@pytest.fixture(scope="module")
def on_npu(shared_project, devices_folder):
    variables = {**PLUGGED_IN, "STAND_IN_COUNT": "2", "DEVICES_FOLDER": str(devices_folder)}
    specs = PROJECT / "anywhere.yaml", PROJECT / "only_npu.yaml"
    return shared_project.run(*specs, "-j", 2, device="npu", env=variables)


def test_right_kernels_pass_and_wrong_ones_fail(on_npu):
    kernels = {(case["op"], case["kernel"]) for case in on_npu.cases if case["kernel"].startswith(("ok", "bug"))}
    assert len(kernels) == 19
    for op, kernel in kernels:
        assert ("fail" if kernel.startswith("bug") else "pass") in on_npu.statuses(op=op, kernel=kernel), (op, kernel)
        assert kernel.startswith("bug") or not on_npu.kinds(op=op, kernel=kernel), (op, kernel)
    assert on_npu.kinds(kernel="bug_overruns") == {"overrun"}


def test_verdicts_equal_those_on_the_host(on_npu, shared_project):
    def verdicts(run):
        cases = (case for case in run.cases if case["op"] in ops and case["variant"] != "far")
        return {case["id"]: [case.get(key) for key in ("status", "kind", "message", "notes")] for case in cases}

    on_host = shared_project.run(PROJECT / "anywhere.yaml", "-j", 1)
    ops = {case["op"] for case in on_host.cases}
    assert verdicts(on_npu) == verdicts(on_host)


def test_a_golden_that_exists_only_on_the_device_is_not_taken_for_float64(on_npu):
    (case,) = on_npu.where(op="vendor_golden", kernel="ok")
    assert "does not run in float64" in case["notes"][0]


def test_the_devices_share_the_work(on_npu, devices_folder):
    assert on_npu.report["environment"]["devices"] == ["npu:0", "npu:1"]
    assert {file.name for file in devices_folder.iterdir()} == {"npu:0 with 0 current", "npu:1 with 1 current"}


def test_what_cannot_run_there_is_skipped_with_the_reason(on_npu):
    assert [case["message"] for case in on_npu.where(variant="far")] == ["`far` needs a CPU or an NVIDIA GPU"]
    assert on_npu.statuses(kernel="numpy") == {"pass"}
    (case,) = on_npu.where(kernel="triton")
    assert case["status"] == "skip"
    assert "vendor's build" in case["message"]


@needs_triton
def test_a_golden_on_the_host_may_not_launch_on_the_device(on_npu):
    (case,) = on_npu.where(op="triton_golden")
    assert (case["status"], case["kind"]) == ("error", "golden")
    assert "promote: false" in case["message"]


@needs_triton
def test_a_triton_that_is_imported_with_torch_is_still_interpreted(project):
    variables = {**PLUGGED_IN, "STAND_IN_IMPORTS": "triton"}
    run = project.run(PROJECT / "_early.yaml", "-j", 1, "--dump", "dumps", env=variables)
    assert (run.statuses(kernel="ok"), run.kinds(kernel="bug")) == ({"pass"}, {"mismatch"})
    (script,) = project.path.glob("dumps/*/repro.py")
    done = python(script, **variables)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr, done.stderr


def test_assert_matches():
    done = python(PROJECT / "in_process.py")
    assert done.returncode == 0, done.stderr
    for name, (right, wrong) in json.loads(done.stdout).items():
        assert right is None, name
        assert "mismatch" in wrong, name
