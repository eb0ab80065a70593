import math
import random
import shlex
import subprocess
import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opspec.report import spool, text
from opspec.report.results import MAX_CAUSES, MAX_REMARKS, Results


@pytest.fixture
def small_spool(monkeypatch):
    """Limits at which a few hundred results take the paths that a million do."""
    for name, limit in {"MEMORY": 1000, "BATCH": 7, "RUN": 40, "STEP": 3}.items():
        monkeypatch.setattr(spool, name, limit)


def shuffled(make):
    ordered = [make.result(op=op, shape=(size,)) for op in ("add", "relu") for size in range(150)]
    return ordered, random.Random(0).sample(ordered, len(ordered))


def test_results_come_back_in_order_from_disk(make, small_spool):
    ordered, arrived = shuffled(make)
    results = Results(arrived[:200])
    assert len(list(results)) == 200
    for result in arrived[200:]:
        results.add(result)
    assert list(results) == list(results) == ordered
    assert len(results) == results.summary["pass"] == 300


def test_no_result_is_lost_without_a_place_to_spool(make, small_spool, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    ordered, arrived = shuffled(make)
    assert list(Results(arrived)) == ordered


@pytest.mark.parametrize(
    ("statuses", "code"),
    [("", 5), ("skip", 5), ("pass skip", 0), ("xfail", 0), ("pass fail", 1), ("pass error", 1), ("pass xpass", 1)],
)
def test_exit_code(make, statuses, code):
    results = Results(map(make.result, statuses.split()))
    assert results.exit_code == code
    results.interrupted = True
    assert results.exit_code == 130


def test_a_group_is_shown_by_its_smallest_case_of_several_elements(make):
    sized = [make.result("fail", shape=(size,), cause="sign") for size in (781, 0, 37, 1)]
    results = Results([make.result("fail", cause="nan"), *sized, make.result(), make.result("xfail")])
    assert [(group.cases, group.result.shapes["x"]) for group in results.groups()] == [(4, (37,)), (1, (8,))]


def test_an_unwritten_tail_is_shown_by_a_case_that_has_more_than_the_tail(make):
    def unwritten(size):
        evidence = make.evidence._replace(shape=(size,), wrong=size % 64)
        return make.result("fail", kind="unwritten", shape=(size,), evidence=evidence)

    (group,) = Results(map(unwritten, (37, 781, 100))).groups()
    assert group.result.shapes["x"] == (100,)


def test_without_a_cause_messages_that_differ_in_numbers_are_one_group(make):
    messages = ["bad size 3", "bad size 781", "no float16", "no float32"]
    results = Results(make.result("fail", kind="exception", message=message) for message in messages)
    assert [group.cases for group in results.groups()] == [2, 1, 1]


def test_endless_causes_and_reasons_are_bounded_and_all_counted(make):
    results = Results()
    for n in range(1500):
        results.add(make.result("fail", shape=(n,), cause=f"c{n}"))
        results.add(make.result("skip", shape=(n,), message=f"r{n}"))
    assert len(results.groups()) == MAX_CAUSES + 1
    assert len(results.remarks("skip")) == MAX_REMARKS + 1
    assert sum(g.cases for g in results.groups()) == sum(r.cases for r in results.remarks("skip")) == 1500
    assert "1,300 of 1,500 cases" in make.text(results)


def test_annotate_adds_to_extra(make):
    failure = make.result("fail", extra={"dump": "here"})
    results = Results([failure, make.result(shape=(9,))])
    results.annotate(failure.id, {"shrunk": {}})
    assert [result.extra for result in results] == [{"dump": "here", "shrunk": {}}, None]
    assert results.groups()[0].result.extra == {"dump": "here", "shrunk": {}}


def test_a_nan_error_is_the_worst(make):
    (row,) = Results(make.result(ulps=ulps) for ulps in (1.0, math.nan, 2.0)).rows
    assert row.dtypes["float32"].ulps == math.inf


def test_rerun_has_source_case_and_options(make):
    results = Results()
    results.run = {"rerun": ["--seed", "3"]}
    result = make.result(source=("check", "relu", "my kernel's.py:f"))
    assert shlex.split(results.rerun(result)) == ["opspec", *result.source, "--case", result.id, "--seed", "3"]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.text("a1 é'\"\\$`!*;\n\t\x1b\u202e\udcff"), min_size=1))
def test_a_shell_reads_a_command_back(words):
    line = text.command(["printf", r"%s\0", *words])
    assert line.isprintable()
    printed = subprocess.run(["bash", "-c", line], capture_output=True, check=True).stdout
    assert printed.decode(errors="surrogateescape").split("\0")[:-1] == words
