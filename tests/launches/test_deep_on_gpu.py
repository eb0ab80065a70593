"""The checks that `--deep` adds on a GPU: streams, and reads whose value is discarded."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu
HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def streams(shared_project):
    return shared_project.run(HERE / "streams_project", "--deep", "-j", 2, device="cuda")


@pytest.fixture(scope="module")
def reads(shared_project):
    return shared_project.run(HERE / "reads_project", "--deep", "-j", 2, device="cuda")


def test_kernels_that_wait_and_join_pass(streams):
    right = [case for case in streams.cases if case["kernel"].startswith("right")]
    assert len(right) == 20
    assert [(case["id"], case["message"]) for case in right if case["status"] != "pass" or case.get("notes")] == []


@pytest.mark.parametrize(
    ("kernel", "variant", "words"),
    [
        ("default_stream", "base", "did not wait"),
        ("default_stream_after_a_wait", "base", "another stream"),
        ("default_stream_backward", "grad", "another stream"),
        ("not_waiting", "base", "did not wait"),
        ("not_joined", "base", "another stream"),
    ],
)
def test_work_on_another_stream_is_a_race(streams, kernel, variant, words):
    cases = streams.where(kernel=kernel, variant=variant)
    assert {case.get("kind") for case in cases} == {"race"}
    assert any(words in case["message"] for case in cases)


def test_masked_loads_pass(reads):
    right = [case for case in reads.cases if case["kernel"].startswith("right")]
    assert len(right) == 5
    assert [(case["id"], case["message"]) for case in right if case["status"] != "pass" or case.get("notes")] == []


@pytest.mark.parametrize(
    ("op", "kernel", "side"),
    [
        ("double", "unmasked", "past the end"),
        ("double", "reads_past_its_own_buffer", "past the end"),
        ("difference", "unmasked", "before the start"),
    ],
)
def test_a_discarded_read_fails_only_where_it_leaves_the_tensor(reads, op, kernel, side):
    (case,) = reads.where(op=op, kernel=kernel, status="fail")
    assert (case["kind"], case["shapes"]) == ("overread", {"x": [781]})
    assert side in case["message"]
