"""Comparisons with a stored version 1 file, whose times are so far off that no machine's speed matters."""

import json
import platform
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("version1.json")
SPEC = "{op: neg, golden: torch.neg, kernels: {minus: -x}, shapes: [[1], [2], [3], [5]], variants: []}"


def compare(project, *words, device_name=None):
    stored = json.loads(STORED.read_text())
    stored["environment"]["device_name"] = device_name or platform.machine()
    project.write("old.json", json.dumps(stored))
    project.write("spec.yaml", SPEC)
    return project.run("spec.yaml", "-j", 1, "--baseline", "old.json", *words, command="bench", env={"COLUMNS": "200"})


def listed(run, heading):
    count, *lines = run.out.split(f"\n{heading}: ")[1].splitlines()
    return [line.split("/")[3] for line in lines[: int(count)]]


def test_a_slower_case_fails_the_run_and_missing_ones_are_listed(project, times):
    run = compare(project, "--junit", "junit.xml")
    assert run.statuses() == {"pass"} and run.code == 1
    assert (listed(run, "Slower"), listed(run, "Faster")) == (["1"], ["2"])
    assert listed(run, "Timed only in the baseline") == ["4"]
    assert listed(run, "Timed only now") == ["3", "5"]  # an interpreter's time is none
    assert [timing["baseline_seconds"] for timing in times(run).values()] == [1e-12, 1000, None, None]
    verdict = "Over 10% slower than the baseline: 1 of 2 cases."
    assert run.out.endswith(verdict + "\n") and verdict in (project.path / "junit.xml").read_text()


def test_within_the_threshold(project):
    run = compare(project, "--threshold", "1e20%")
    assert run.code == 0 and "Slower" not in run.out and "2 cases compared" in run.out


def test_another_device_and_nothing_in_common_each_fail(project):
    run = compare(project, "-k", "/5/", device_name="PDP-11")
    assert run.statuses() == {"pass"} and run.code == 1
    assert f"The baseline is from another device: cpu (PDP-11), not cpu ({platform.machine()})." in run.out
    assert "No case has a time both here and in the baseline." in run.out


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('{"version": 1,', "[", "not a JSON report"),
        (', "bench": {"version": 1}', "", "this report has no times"),
        ('"bench": {"version": 1}', '"bench": {"version": 2}', "its times are of version 2"),
        ('"median_seconds": 1000.0', '"median_seconds": 0', "float32/2/base: bench.median_seconds"),
        ('"median_seconds": 1000.0', '"median_seconds": "nan"', "float32/2/base: bench.median_seconds"),
        ('"stand_in": null', '"stand_in": "a simulator"', "it has no time of a kernel"),
    ],
)
def test_a_useless_baseline_is_refused_before_the_run(project, old, new, message):
    project.write("spec.yaml", SPEC)
    project.write("old.json", STORED.read_text().replace(old, new))
    run = project.run("spec.yaml", "--baseline", "old.json", command="bench")
    assert run.code == 2 and message in run.err and "Traceback" not in run.err and not run.report
