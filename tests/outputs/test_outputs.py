"""Masks, checks beside the comparison, quantised outputs, buffers and lists, with faults and correct twins."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml

from opspec.compare import auto, outputs

HERE = Path(__file__).parent
FAULTS = {
    "padded/short": ("unwritten", "out was never written (3 of 28"),
    "padded/backward": ("mismatch", "a constant factor of 1.5"),
    "checked/above_one": ("mismatch", "fails its check"),
    "checked/values": ("mismatch", "6 of 9 values"),
    "int8/truncates": ("mismatch", "of a step too small"),
    "int8/floors": ("mismatch", "of a step too low"),
    "int8/other_scale": ("mismatch", "of a step too small"),
    "int8/one_code": ("mismatch", "the value of q has the wrong sign"),
    "float8/unrounded_scale": ("mismatch", "the value of q"),
    "int4/nibbles": ("mismatch", "the value of q"),
    "batch_norm/biased": ("mismatch", "module.running_var"),
    "sgd/skips_last": ("mismatch", "xs[1]"),
    "sgd/rebinds": ("mismatch", "xs[0]"),
    "array/overwrites": ("mutated", "a NumPy array in its input table"),
}
SPECS = {spec["op"]: spec for spec in yaml.safe_load_all((HERE / "project/outputs.yaml").read_text())}
SMALL = {"golden": "x * 2", "kernel": "x + x", "shapes": [[2, 8]], "variants": []}


def without(op, kernel, **keys):
    return {**SPECS[op], "kernels": {kernel: SPECS[op]["kernels"][kernel]}, "variants": [], **keys}


OTHERS = {
    "no_mask": without("padded", "right", outputs=["out"]),
    "no_compare": without("checked", "values", outputs={"out": {"check": "(out > 0) & (out <= 1)"}}),
    "no_check": without("checked", "above_one", outputs=["out"]),
    "no_value": without("int8", "right", outputs=["q", "scale"]),
    "no_training": without("batch_norm", "biased", training=False, golden=SPECS["batch_norm"]["kernels"]["right"]),
    "nothing": {**SMALL, "outputs": {"out": {"defined": "x > 100"}}},
    "no_gradient": {
        **SMALL,
        "variants": ["grad"],
        "where": "variant == 'grad'",
        "outputs": {"out": {"defined": "x > 9"}},
    },
    "only_nan": {**SMALL, "golden": "x.log()", "kernel": "x.log()", "outputs": {"out": {"defined": "x < 0"}}},
    "by_golden": {**SMALL, "kernel": "2 * x.relu()", "outputs": {"out": {"defined": "golden.out > 0"}}},
    "masked_check": {**SMALL, "kernel": "x.abs()", "outputs": {"out": {"defined": "x > 0", "check": "out > 0"}}},
    "masked_zeros": {**SMALL, "tolerance": {"atol": 1}, "outputs": {"out": {"defined": "x.abs() < 0.4"}}},
    "mask_shape": {**SMALL, "outputs": {"out": {"defined": "torch.ones(3, dtype=torch.bool)"}}},
    "mask_dtype": {**SMALL, "outputs": {"out": {"defined": "x"}}},
    "more_entries": {**SMALL, "golden": "dict(lse=x.sum(), out=x * 2)", "outputs": ["out"]},
    "no_buffers": without("batch_norm", "right", kernels={"f": "F.batch_norm(x, None, None, training=True)"}),
    "unwritten_bool": {**SMALL, "golden": "x == x", "kernel": "torch.empty_like(x, dtype=torch.bool)"},
}


@pytest.fixture(scope="module")
def run(shared_project):
    shutil.copytree(HERE / "project", shared_project.path, dirs_exist_ok=True)
    others = [{**spec, "op": op} for op, spec in OTHERS.items()]
    shared_project.write("others.yaml", yaml.safe_dump_all(others, sort_keys=False))
    return shared_project.run("outputs.yaml", "others.yaml", "-j", 1, "--dump", "dumps")


@pytest.mark.parametrize("op", SPECS)
def test_the_correct_twin_passes(run, op):
    assert run.statuses(op=op, kernel="right") == {"pass"}


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_is_caught(run, name):
    op, kernel = name.split("/")
    kind, words = FAULTS[name]
    assert run.kinds(op=op, kernel=kernel) == {kind}
    assert words in run.where(op=op, kernel=kernel, status="fail")[0]["message"]


def test_each_dump_shows_its_fault_and_passes_once_that_is_mended(run, shared_project):
    dumps = [case["extra"]["dump"] for case in run.cases if case["op"] in SPECS and "dump" in (case["extra"] or {})]
    assert len(dumps) == len(FAULTS) - 1  # a NumPy array cannot be stored
    words = [sys.executable, "-u", HERE.parent / "repro/scripts.py", *dumps]
    ended = json.loads(subprocess.check_output(words, cwd=shared_project.path))
    assert {dump: [status for status, _ in both] for dump, both in ended.items()} == {dump: [1, 0] for dump in dumps}
    assert not any("Error" in both[0][1] for both in ended.values())


def test_undefined_elements_count_as_not_judged(run):
    (case,) = run.where(op="padded", kernel="right", variant="base")
    assert case["judged"] * 13 == case["unjudged"] * 15


@pytest.mark.parametrize(
    ("op", "status", "words"),
    [
        ("no_mask", "fail", "never written"),
        ("no_compare", "pass", ""),
        ("no_check", "pass", ""),
        ("no_value", "fail", "q "),
        ("no_training", "pass", ""),
        ("nothing", "skip", "no element could be judged"),
        ("no_gradient", "skip", "no element of a result is defined"),
        ("only_nan", "skip", "nothing but NaN"),
        ("by_golden", "pass", ""),
        ("masked_check", "pass", ""),
        ("masked_zeros", "skip", "an all-zero out would pass too"),
        ("mask_shape", "error", "`defined` of out has shape [3], which does not broadcast to [2, 8]"),
        ("mask_dtype", "error", "`defined` of out must give booleans"),
        ("more_entries", "pass", ""),
        ("no_buffers", "error", "the kernel has no module.running_mean"),
        ("unwritten_bool", "fail", "never written"),
    ],
)
def test_what_each_setting_changes(run, op, status, words):
    (case,) = run.where(op=op)
    assert (case["status"], words in case["message"]) == (status, True), case["message"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("outputs: {out: {defined: y > 0}}", "unknown name 'y'"),
        ("outputs: {q: {stands_for: x * 2}}", "must use 'q' itself"),
        ("golden: null\noutputs: {out: {check: out > 0, compare: true}}", "`compare` needs a golden"),
        ("random: {calls: 10}", "a whole number from 48"),
        ("random: true\noutputs: {q: {stands_for: q * 2}}", "takes no `stands_for`"),
        ("kernel: {python: torch.relu, args: 'x, seed'}", "unknown name 'seed'"),
    ],
)
def test_mistakes(loader, text, words):
    (mistake,) = loader.mistakes(text)
    assert mistake.startswith("s.yaml:") and words in mistake


@pytest.mark.parametrize("why", ["large", "memory"])
def test_an_output_without_a_resolution_is_still_told_from_zeros(compare, monkeypatch, why):
    def no_memory(comparison):
        raise torch.OutOfMemoryError("out of memory")

    monkeypatch.setattr(*((outputs, "LARGE", 8) if why == "large" else (auto, "resolution", no_memory)))
    x = torch.rand(64, generator=torch.Generator().manual_seed(0)).add(1).mul(2**-20)

    def golden(x):
        return (x + 1000).sqrt() - (x * 0 + 1000).sqrt() + x * 2**-4

    assert compare(torch.sqrt, torch.sqrt, [x]).resolutions == {}
    assert compare(torch.sqrt, torch.zeros_like, [x], form="close", atol=1).resolutions == {"out": torch.inf}
    if why == "large":
        assert compare(golden, torch.zeros_like, [x]).resolutions == {"out": torch.inf}
    else:
        with pytest.raises(torch.OutOfMemoryError):
            compare(golden, torch.zeros_like, [x])
