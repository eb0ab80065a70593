"""What a pass says about the errors that it would have caught."""

import pytest

SPECS = """
    {op: exp, golden: x.exp(), kernel: x.exp(), shapes: [[500]], dtypes: [float32, bfloat16], variants: []}
    ---
    {op: integers, golden: -x, kernel: -x, shapes: [[500]], dtypes: [int32], variants: []}
    ---
    {op: loose, golden: -x, kernel: -x, shapes: [[500]], variants: [tiny], tolerance: {atol: 0.01}}
    ---
    {op: zero, golden: x * 0, kernel: x * 0, shapes: [[500]], variants: [], tolerance: {atol: 0.01}}
    ---
    op: gradient
    golden: x.mean()
    kernel: x.mean()
    shapes: [[5000]]
    variants: [grad]
    outputs: {x.grad: {tolerance: {atol: 0.01}}}
    ---
    {op: any, golden: x.exp(), kernel: x.exp(), shapes: [[50]], variants: [], outputs: {out: {check: out >= 0}}}
    ---
    {op: some, golden: x.exp(), kernel: x.exp(), shapes: [[50]], variants: [], outputs: {out: {check: out > 0}}}
"""


@pytest.fixture(scope="module")
def run(shared_project):
    return shared_project.run(shared_project.write("a.yaml", SPECS))


def test_a_pass_has_its_resolution_and_the_table_the_coarsest(run):
    found = {case["dtype"]: case["resolution"] for case in run.where(op="exp")}
    assert 1e-7 < found["float32"] < 1e-5 < 1e-3 < found["bfloat16"] < 1e-2
    (row,) = (line for line in run.out.splitlines() if line.startswith("exp/"))
    assert row.split()[-1] == f"{100 * found['bfloat16']:.2g}%"


@pytest.mark.parametrize("op", ["integers", "zero", "some"])
def test_it_is_null_where_it_means_nothing(run, op):
    assert [(case["status"], case["resolution"]) for case in run.where(op=op)] == [("pass", None)]


@pytest.mark.parametrize(("op", "variant", "output"), [("loose", "tiny", "out"), ("gradient", "grad", "x.grad")])
def test_a_case_that_zeros_would_pass_is_a_skip(run, op, variant, output):
    (case,) = run.where(op=op, variant=variant)
    assert case["status"] == "skip" and f"an all-zero {output} would pass" in case["message"]
    assert run.statuses(op=op, variant="base") == {"pass"}


def test_so_is_one_whose_checks_zeros_would_pass(run):
    assert run.statuses(op="any") == {"skip"}
