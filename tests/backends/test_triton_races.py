"""Triton's interpreter runs programs in order, and yet races fail, and what atomics and locks order does not."""

from pathlib import Path

import pytest

pytest.importorskip("triton")
PROJECT = Path(__file__).parent / "races_project"


@pytest.fixture(scope="module")
def cases(shared_project):
    run = shared_project.run(PROJECT / "races.yaml", "-j", "1")
    return {f"{case['op']}/{case['kernel']}/{case['variant']}": case for case in run.cases}


def line_of(comment):
    lines = (PROJECT / "races.py").read_text(encoding="utf-8").splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))
    return f"races.py:{number}"


RACES = {
    "total/first_clears": ("clears", "adds"),
    "total/load_and_store": ("loads the total", "stores the total"),
    "total/counts_too_early": ("stores a part", "loads a block"),
    "total/last_by_id": ("stores a part", "loads a block"),
    "total/load_before_lock": ("loads too early", "stores under the lock"),
    "total/own_lock": ("loads under the lock", "stores under the lock"),
    "split_k/first_stores": ("stores a tile", "adds a tile"),
    "step/last_bumps": ("reads the step", "bumps the step"),
    "double/spills": ("spills",),
    "index_add/load_and_store": ("scatters",),
}
CORRECT = [
    *(f"total/{how}" for how in ("atomic", "lock", "lock_freed_by_a_store", "in_turn", "look_back", "last_done")),
    *(f"double/{how}" for how in ("same_values", "unread_scratch", "discarded_read", "second_launch")),
    "split_k/atomic",
    "step/reads",
    "scatter/any_winner",
    "grid/within",
]


@pytest.mark.parametrize("name", RACES)
def test_a_race_fails_with_both_lines(cases, name):
    case = cases[f"{name}/base"]
    assert case["kind"] == "race"
    assert [each for each in RACES[name] if f"{line_of(each)} " not in case["message"].partition("\n")[0]] == []


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_kernel_passes(cases, name):
    assert cases[f"{name}/base"]["status"] == "pass"


@pytest.mark.parametrize("axis", [1, 2])
def test_a_grid_that_cuda_refuses_fails(cases, axis):
    case = cases[f"grid/axis{axis}/base"]
    assert (case["kind"], f"axis {axis} takes at most 65535" in case["message"]) == ("exception", True)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("total/atomic/deterministic", "property"),
        ("total/lock/deterministic", "property"),
        ("total/last_done/deterministic", "pass"),
        ("total/in_turn/deterministic", "skip"),
        ("row_sum/plain/deterministic", "pass"),
        ("row_sum/by_lane/deterministic", "property"),
        ("row_sum/plain/batch_invariant", "pass"),
        ("row_sum/more_warps/batch_invariant", "skip"),
        ("tiles/fixed/batch_invariant", "pass"),
        ("tiles/by_batch/batch_invariant", "property"),
        ("grid/traced/opcheck", "skip"),
    ],
)
def test_the_interpreter_passes_no_property_by_its_own_order(cases, name, expected):
    assert (cases[name]["kind"] or cases[name]["status"]) == expected, cases[name]["message"]


@pytest.mark.gpu
def test_the_correct_kernels_are_correct_on_a_gpu(shared_project):
    chosen = [word for name in CORRECT if name != "scatter/any_winner" for word in ("-k", f"{name}/")]
    run = shared_project.run(PROJECT / "races.yaml", *chosen, "--variant", "base", "-j", "1", device="cuda")
    assert [(case["id"], case["message"]) for case in run.cases if case["status"] != "pass"] == []
    assert len(run.cases) == len(CORRECT) - 1
