"""`--sanitize`: findings become verdicts, and nothing looks sanitized that was not."""

import os
import shutil
from pathlib import Path

import pytest

from opspec.session.sanitizer_log import Log

PROJECT = Path(__file__).with_name("sanitize_project")
RIGHT = (PROJECT, "--sanitize", "-k", "/right/", "-j", 1)
# In the form of compute-sanitizer's logs.
LOG = """
========= COMPUTE-SANITIZER
========= Error: Race reported between Write access at opspec_marker_0_before+0x80
=========     and Read access at opspec_marker_0_before+0x90 [4 hazards]
=========
========= Error: Race reported between Write access at void sum<(int)1>(float *, int)+0x880 in sums.cu:13
=========     and Read access at void sum<(int)1>(float *, int)+0x8e0 in sums.cu:20 [8 hazards]
=========
========= Error: Race reported between Write access at void sum<(int)4>(float *, int)+0x880 in sums.cu:14
=========     and Write access at void sum<(int)4>(float *, int)+0x880 in sums.cu:14 [63 hazards]
=========
========= Warning: Race reported between Write access at scan+0x10 in /a/scan.cu:3
=========     and Read access at scan+0x20 in /a/scan.cu:4 [8 hazards]
=========
========= Error: Race reported between Read access at nvjet_sm90_hss+0xb30
=========     and Write access at nvjet_sm90_hss+0x30d0 [96 hazards]
=========
========= Error: Race reported between Read access at void mine<(int)8>(float *)+0xb30
=========     and Write access at void mine<(int)8>(float *)+0x30d0 [96 hazards]
=========
========= Invalid __global__ read of size 4 bytes
=========     at opspec_marker_1_before+0xc0
=========     by thread (0,0,0) in block (0,0,0)
=========
========= Invalid __global__ read of size 4 bytes
=========     at row_sum+0xd0 in sums.py:9
=========     by thread (100,0,0) in block (1,0,0)
=========
========= Invalid __global__ read of size 4 bytes
=========     at row_sum+0xd0 in sums.py:9
=========     by thread (101,0,0) in block (1,0,0)
=========
========= Invalid __shared__ write of size 4 bytes
=========     at fill+0x60
=========     by thread (0,0,0) in block (0,0,0)
=========
========= Invalid __global__ read of size 4 bytes
=========     at opspec_marker_1_after+0xc0
=========
========= ERROR SUMMARY: 5 errors
"""


def notes(run, **fields):
    return [note for case in run.where(**fields) for note in case.get("notes", ())]


def test_the_log_is_divided_by_its_markers():
    found = {marker: [each[:2] for each in some.values()] for marker, some in Log(LOG.splitlines()).after.items()}
    race = "a race in shared memory, between the write at"
    assert found == {
        "opspec_marker_0_before": [
            ("race", f"{race} sums.cu:13 and the read at sums.cu:20"),
            (None, f"{race} sums.cu:14 and the write at sums.cu:14"),
            (None, f"{race} scan.cu:3 and the read at scan.cu:4"),
            (None, "a race in shared memory, between the read at nvjet_sm90_hss and the write at nvjet_sm90_hss"),
            ("race", "a race in shared memory, between the read at mine and the write at mine"),
        ],
        "opspec_marker_1_before": [
            ("overread", "a stray read of global memory at sums.py:9"),
            ("overrun", "a stray write of shared memory at fill"),
        ],
        "opspec_marker_1_after": [],
    }


def test_on_a_cpu_it_says_so_and_the_run_goes_on(project):
    project.write("s.yaml", "op: neg\ngolden: -x\nkernel: -x\nshapes: [[1], [2], [3], [9], [5]]\ndtypes: [int32]")
    run = project.run("s.yaml", "--sanitize", "--variant", "base", "-j", 1)
    assert (run.code, len(run.where(status="pass"))) == (0, 5)
    assert "--sanitize checked nothing: compute-sanitizer needs a CUDA device" in run.err
    assert [case["shapes"]["x"] for case in run.cases if case.get("notes")] == [[2], [9]]
    assert all(note.startswith("not sanitized") for note in notes(run))


@pytest.fixture(scope="module")
def sanitized(shared_project):
    return shared_project.run(PROJECT, "--sanitize", "-j", 2, device="cuda")


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("kernel", "kind", "line"),
    [
        ("no_barrier", "race", "sums.cu:13"),
        ("past_row", "overread", "sums.cu:10"),
        ("past_shared", "overread", "sums.cu:20"),
        ("unmasked_triton", "overread", "sums.py:9"),
    ],
)
def test_a_finding_fails_its_case_and_names_the_line(sanitized, kernel, kind, line):
    cases = sanitized.where(kernel=kernel, kind=kind)
    assert len(cases) == 2
    assert all(line in case["message"].splitlines()[0] for case in cases)
    assert "--sanitize" in sanitized.out


@pytest.mark.gpu
@pytest.mark.parametrize("kernel", ["right", "right_triton"])
def test_right_kernels_pass_and_the_chosen_cases_say_so(sanitized, kernel):
    assert sanitized.statuses(kernel=kernel) == {"pass"}
    assert [note.partition(" (")[0] for note in notes(sanitized, kernel=kernel)] == [
        "sanitized: memcheck and racecheck found nothing"
    ] * 2


@pytest.mark.gpu
def test_a_race_of_writers_on_one_line_is_only_noted(sanitized):
    assert sanitized.statuses(kernel="any_writer") == {"pass"}
    assert "warns of a race" in notes(sanitized, kernel="any_writer")[0]


STAND_INS = {
    "refuses": ("echo '========= Error: Device not supported.' > $2; exit 1", "Device not supported"),
    "watches_nothing": ('shift 2; exec "$@"', "reported nothing of a planted fault"),
}


@pytest.mark.gpu
@pytest.mark.parametrize("name", STAND_INS)
def test_a_sanitizer_that_does_not_work_leaves_nothing_looking_sanitized(project, name):
    script, reason = STAND_INS[name]
    project.write("bin/compute-sanitizer", f'#!/bin/sh\nwhile [ "$1" != --log-file ]; do shift; done\n{script}').chmod(
        0o755
    )
    run = project.run(*RIGHT, device="cuda", env={"PATH": f"{project.path}/bin:{os.environ['PATH']}"})
    assert (run.code, run.statuses()) == (0, {"pass"})
    assert reason in run.err
    assert {note.split()[0] for note in notes(run)} == {"not"}


@pytest.mark.gpu
def test_a_missing_sanitizer_is_reported(project):
    path = [each for each in os.get_exec_path() if not shutil.which("compute-sanitizer", path=each)]
    run = project.run(*RIGHT, device="cuda", env={"PATH": os.pathsep.join(path), "CUDA_HOME": str(project.path)})
    assert (run.code, run.statuses()) == (0, {"pass"})
    assert "neither on the PATH" in run.err
