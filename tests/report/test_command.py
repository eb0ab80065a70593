"""`opspec report`, and how every command writes its files."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from opspec.report import files
from opspec.report.results import Results

REPORT = [sys.executable, "-m", "opspec", "report"]


@pytest.fixture
def saved(project, make):
    def save(name, *statuses, interrupted=False, **run):
        results = Results(make.result(status, id=f"{name}/{n}") for n, status in enumerate(statuses))
        results.run, results.interrupted = run, interrupted
        files.write(results, "json", project.path / name)
        return project.path / name

    return save


def test_shards_merge_into_every_report(project, saved):
    shards = [saved("a", "pass", shard=(1, 3)), saved("b", "pass", "skip", shard=(2, 3)), saved("c", shard=(3, 3))]
    run = project.opspec("report", *shards, *(word for name in files.FORMATS for word in (f"--{name}", f"new/{name}")))
    assert (run.code, run.err) == (0, "")
    assert run.out.endswith("2 passed, 1 skipped\n")
    assert {path.name for path in (project.path / "new").iterdir()} == set(files.FORMATS)
    assert [case["id"] for case in json.loads((project.path / "new/json").read_text())["cases"]] == [
        "a/0",
        "b/0",
        "b/1",
    ]


@pytest.mark.parametrize(
    ("runs", "problems"),
    [
        ([(1, 2, 0), (2, 2, 0)], []),
        ([(1, 2, 0), (2, 2, 0), (1, 2, 1), (2, 2, 1)], []),
        ([(2, 4, 0)], ["Shards 1/4, 3/4 and 4/4 are missing."]),
        ([(1, 2, 0), (1, 2, 0), (2, 2, 0)], ["Shard 1/2 is repeated, and counted each time."]),
        (
            [(1, 2, 0), (2, 2, 1)],
            ["Shard 2/2 (device cpu, seed 0) is missing.", "Shard 1/2 (device cpu, seed 1) is missing."],
        ),
    ],
)
def test_shards_must_make_a_whole(saved, runs, problems):
    paths = [saved(f"r{k}", "pass", shard=(i, n), seed=seed, device="cpu") for k, (i, n, seed) in enumerate(runs)]
    results = files.read(paths)
    assert (results.problems, results.exit_code) == (problems, 1 if problems else 0)


def test_a_gap_outlives_a_merge_until_it_is_filled(project, saved):
    first, second, third = (saved(f"r{n}", "pass", shard=(n, 3)) for n in (1, 2, 3))
    run = project.opspec("report", first, second, "--json", "part.json", "-q")
    assert (run.code, run.out) == (1, "Shard 3/3 is missing.\n2 passed\n")
    assert files.read([project.path / "part.json"]).exit_code == 1
    assert files.read([project.path / "part.json", third]).exit_code == 0


def test_an_interrupted_part_makes_an_interrupted_whole(project, saved):
    run = project.opspec("report", saved("a", "pass"), saved("b", "pass", interrupted=True))
    assert run.code == 130
    assert "Interrupted" in run.out


def test_each_case_keeps_the_options_of_its_own_run(saved):
    results = files.read([saved("a", "fail", rerun=["--seed", "1"]), saved("b", "fail", rerun=[])])
    assert list(map(results.rerun, results)) == [
        "opspec run relu.yaml --seed 1 --case a/0",
        "opspec run relu.yaml --case b/0",
    ]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["gone.json"], "gone.json: No such file"),
        (["a", "--junit", "a/b.xml"], "cannot write a/b.xml: Not a directory"),
        (["a", "--junit", "x", "--html", "./x"], "would both write x"),
    ],
)
def test_bad_usage(project, saved, words, complaint):
    saved("a", "pass")
    run = project.opspec("report", *words)
    assert (run.code, run.out) == (2, "")
    assert complaint in run.err
    assert [path.name for path in project.path.iterdir()] == ["a"]


@pytest.mark.parametrize("words", [["report", "a"], ["schema"], ["list", "--catalog", "--cases", "-k", "relu6"]])
def test_output_to_a_full_disk_is_one_line_of_error(project, saved, words):
    saved("a", "pass")
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*REPORT[:-1], *words], cwd=project.path, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "Error: [Errno 28] No space left on device\n")


def test_a_file_that_does_not_fit_leaves_the_old_one(project, saved):
    old = project.write("page.html", "old")
    done = subprocess.run(
        [*REPORT, saved("a", "pass"), "--html", old, "--markdown", project.path / "small.md"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (1, f"Error: --html: cannot write {old}: File too large\n")
    assert "1 passed" in done.stdout
    assert old.read_text() == "old"
    assert {path.name for path in project.path.iterdir()} == {"a", "page.html", "small.md"}


def test_a_link_stays_a_link_and_a_file_keeps_its_mode(project, make):
    target, link = project.write("real/run.json", "old"), project.path / "link.json"
    target.chmod(0o640)
    link.symlink_to(target)
    files.write(make.mixed(), "json", link)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o640
    assert len(files.read([target])) == 7


def test_a_report_on_standard_output_has_it_to_itself(project, saved):
    words = [*REPORT, saved("a", "pass"), "--json", "/dev/stdout"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["summary"]["pass"] == 1
    assert "1 passed" in done.stderr
    log = project.write("log", "earlier\n")
    with log.open("a") as file:
        subprocess.run(words, stdout=file, stderr=subprocess.DEVNULL, check=True)
    assert log.read_text() == "earlier\n" + done.stdout


@pytest.mark.parametrize(("status", "code"), [("pass", 0), ("fail", 1)])
def test_a_closed_pipe_changes_neither_files_nor_status(project, saved, status, code):
    reader, writer = os.pipe()
    os.close(reader)
    words = [*REPORT, saved("a", *[status] * 3000), "-v", "--junit", project.path / "out.xml"]
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (code, b"")
    assert (project.path / "out.xml").read_text().count("<testcase") == 3000
