"""Each kind of structured input finds a fault that is missed without it, and passes the kernel's correct twin."""

import json
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

# So that a busy machine shrinks as far as an idle one.
UNHURRIED = """
import runpy, opspec.repro.shrink
opspec.repro.shrink.SECONDS = 600
runpy.run_module("opspec", run_name="__main__")
"""


@pytest.fixture(scope="module")
def folder(shared_project):
    shutil.copytree(Path(__file__).parent / "structured_project", shared_project.path, dirs_exist_ok=True)
    return shared_project


@pytest.fixture(scope="module")
def run(folder):
    return folder.run("specs.yaml", "-j", "1")


@pytest.fixture(scope="module")
def failing(run):
    """By op, suite and fault: the variants that fail."""
    assert run.statuses() == {"pass", "fail"}, run.out
    found = defaultdict(set)
    for case in run.cases:
        found[case["op"], case["suite"] or "with", case["config"]["fault"]] |= (
            {case["variant"]} if case["status"] == "fail" else set()
        )
    return dict(found)


def test_no_correct_kernel_fails_and_every_faulty_one_does(failing):
    wrong = [key for key, variants in failing.items() if key[1] == "with" and bool(variants) == (key[2] == "none")]
    assert wrong == []


@pytest.mark.parametrize(
    ("op", "fault"),
    [
        ("paged", "zero_weight"),
        ("paged", "one_owner"),
        ("segments", "reads_before_testing"),
        ("segments", "last_chunk_by_remainder"),
        ("scatter", "writes_padding"),
        ("routing", "capacity"),
        ("permutation", "slices_a_range"),
        ("int4", "minus_8"),
        ("block_fp8", "top_exponent_is_nan"),
        ("garbage", "multiplies"),
        ("one_row", "one_maximum"),
        ("number", "drops_sign"),
        ("list", "first_size"),
    ],
)
def test_the_fault_is_missed_without_the_setting(failing, op, fault):
    assert failing[op, "with", fault]
    assert not failing[op, "without", fault]


@pytest.mark.parametrize("op", ["sorted", "finite", "sums_to_one", "unit_length"])
def test_a_kernel_that_relies_on_a_contract_fails_without_it(failing, op):
    assert failing[op, "without", "none"]


def test_variants_that_strike_one_row_show_that_rows_affect_each_other(failing):
    assert (failing["one_row", "vary", "one_maximum"], failing["one_row", "vary", "none"]) == ({"offset"}, set())


def test_finite_garbage_may_be_multiplied_by_zero(failing):
    assert not failing["garbage", "finite", "multiplies"]


def test_a_failure_says_where_garbage_lay(run):
    for case in run.where(op="paged", suite="with", status="fail"):
        assert "garbage in the unused parts of k_cache, v_cache" in case["message"]


def test_paged_attention_shrinks_to_short_sequences_with_a_valid_table(folder):
    words = ["run", "shrink.yaml", "--device", "cpu", "-j", "1", "--shrink", "--dump", "dumps", "--json", "shrunk.json"]
    subprocess.run([sys.executable, "-c", UNHURRIED, *words], cwd=folder.path)
    cases = json.loads((folder.path / "shrunk.json").read_text())["cases"]
    shrunk = {case["kernel"]: case["extra"]["shrunk"] for case in cases}
    assert shrunk["last_tensor"]["shapes"] == {"xs[0]": [1]}
    for kernel, count, longest in (("consecutive_pages", 1, 9), ("first_row_of_table", 2, 4)):
        lens, table = (json.loads(shrunk[kernel]["inputs"][name]) for name in ("lens", "table"))
        assert len(lens) == len(table) == count
        assert 1 <= min(lens) <= max(lens) <= longest
        used = [page for row, length in zip(table, lens, strict=True) for page in row[: -(-length // 4)]]
        assert len(set(used)) == sum(-(-length // 4) for length in lens)
        assert set(used) <= set(range(shrunk[kernel]["shapes"]["k_cache"][0]))
    (script,) = (folder.path / shrunk["first_row_of_table"]["dump"]).glob("*.py")
    replayed = subprocess.run([sys.executable, script], cwd=folder.path, capture_output=True, text=True)
    assert (replayed.returncode, "Traceback" in replayed.stderr) == (1, False), replayed.stderr


@pytest.mark.gpu
def test_inputs_that_are_made_on_the_device(folder):
    run = folder.run("large.yaml", "-j", "1", device="cuda")
    assert run.statuses() == {"pass"}, run.out
