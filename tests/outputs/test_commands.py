"""`--shrink`, `bench` and `audit` with masks, quantised outputs, buffers, lists and random ops."""

import shutil
from pathlib import Path

import pytest
import yaml

PROJECT = Path(__file__).parent / "project"
TEXT = "---\n".join((PROJECT / name).read_text() for name in ("outputs.yaml", "random.yaml"))
SPECS = {spec["op"]: spec for spec in yaml.safe_load_all(TEXT)}
FAULTS = {"padded": "short", "int8": "one_code", "batch_norm": "biased", "sgd": "skips_last", "small": "one_seed"}


@pytest.fixture(scope="module")
def folder(shared_project):
    shutil.copytree(PROJECT, shared_project.path, dirs_exist_ok=True)
    return shared_project


def only(folder, kernels):
    specs = [{**SPECS[op], "kernels": {name: SPECS[op]["kernels"][name]}, "variants": []} for op, name in kernels]
    return folder.write("only.yaml", yaml.safe_dump_all(specs, sort_keys=False))


def test_each_failure_shrinks(folder):
    kernels = [(op, name) for op, name in FAULTS.items() if op != "sgd"]  # whose inputs are made by Python
    for case in folder.run(only(folder, kernels), "-j", 1, "--shrink").cases:
        written = SPECS[case["op"]]["shapes"][0]
        rows, columns = written.values() if isinstance(written, dict) else written
        new_rows, new_columns = case["extra"]["shrunk"]["shapes"]["x"]
        assert new_rows * new_columns < rows * columns


def test_bench_times_the_right_kernels_and_refuses_a_wrong_one(folder):
    run = folder.run(only(folder, [*((op, "right") for op in FAULTS), ("int4", "nibbles")]), command="bench")
    timed = {case["op"] for case in run.cases if case["status"] == "pass" and case["extra"]}
    assert (timed, run.statuses(op="int4")) == (set(FAULTS), {"fail"})


def test_the_audit_finds_the_blind_spots_of_each(folder):
    run = folder.opspec("audit", only(folder, ((op, "right") for op in FAULTS)), "-j", 1, "--device", "cpu")
    assert run.code == 1 and "ok sgd/right" in run.out
    found = {part.split("/")[0]: part for part in run.out.split("BLIND ")[1:]}
    for op, variant in (("padded", "nan"), ("int8", "tail"), ("batch_norm", "nan"), ("small", "tail")):
        assert f"add `{variant}` to `variants`" in found[op]
