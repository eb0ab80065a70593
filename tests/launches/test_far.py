"""`far` must show offsets of 32 bits, and nothing else."""

from functools import cache
from pathlib import Path

import pytest

PROJECT = Path(__file__).with_name("far_project")


@pytest.fixture(scope="module")
def run_on(shared_project):
    return cache(
        lambda device: shared_project.run(
            PROJECT, "--deep", "-k", "/base", "-k", "/far", "-k", "+far", "-j", 1, device=device
        )
    )


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def run(request, run_on):
    return run_on(request.param)


@pytest.mark.parametrize(
    ("op", "kernel"),
    [("triton", "narrow"), ("triton", "narrow_in_its_result"), ("native", "narrow"), ("native", "narrow_unsigned")],
)
def test_offsets_of_32_bits_fail(run, op, kernel):
    assert run.statuses(op=op, kernel=kernel, variant="base") == {"pass"}
    assert {case["cause"] for case in run.where(op=op, kernel=kernel, variant="far")} == {"32-bit offset"}


def test_a_truncated_stride_always_fails(run):
    assert [case["cause"] for case in run.where(kernel="truncates", variant="far")] == ["32-bit stride"] * 3


def test_offsets_of_32_bits_are_a_skip_where_only_deep_added_far(run):
    (case,) = run.where(op="unasked", kernel="narrow", variant="far")
    assert case["status"] == "skip"
    assert "overflow at 2^31" in case["message"]


@pytest.mark.parametrize(
    ("selection", "unasked"),
    [({}, True), ({"variants": ("far",)}, False), ({"ids": ("t/python/float32/4x8/far",)}, False)],
)
def test_the_command_can_name_far(loader, selection, unasked):
    cases = loader.cases("kernel: torch.relu\nshapes: [[4, 8]]\ndtypes: [float32]", deep=True, **selection)
    assert [case.unasked for case in cases if case.id.endswith("/far")] == [unasked]


@pytest.mark.parametrize("kernel", ["wide", "copies", "keeps_strides"])
def test_right_kernels_pass_in_little_memory(run, kernel):
    assert run.statuses(kernel=kernel, variant="far") == {"pass"}


def test_an_op_in_place_passes_forward_and_backward_where_it_has_three_rows(run):
    found = {(case["id"].split("/")[3], case["variant"], case["status"]) for case in run.where(op="torch")}
    assert {each for each in found if each[1] != "base"} == {
        (shape, variant, "pass") for shape in ("4x6", "2x4x3x5") for variant in ("far", "grad+far")
    }


@pytest.mark.parametrize(("kernel", "reason"), [("ignores_strides", "does not take gaps"), ("refuses", "too large")])
def test_a_kernel_that_cannot_take_such_rows_is_skipped(run, kernel, reason):
    assert run.statuses(kernel=kernel, variant="far") == {"skip"}
    assert reason in run.where(kernel=kernel, variant="far")[0]["message"]


def test_an_input_that_must_be_dense_is_left_out_with_a_note(run):
    (case,) = run.where(op="mixed", variant="far")
    assert case["status"] == "pass"
    assert "left out an input" in case["notes"][0]


def test_a_kernel_that_gets_no_strides_has_no_such_case(run):
    assert {case["variant"] for case in run.where(kernel="dense")} == {"base"}


@pytest.mark.gpu
def test_cuda_kernels(run_on):
    assert run_on("cuda").statuses(kernel="cuda_wide") == {"pass"}
    assert {case["cause"] for case in run_on("cuda").where(kernel="cuda_narrow", variant="far")} == {"32-bit offset"}


def test_only_deep_adds_it(loader):
    text = "variants: all\nshapes: [[4, 8]]\ndtypes: [float32]"
    assert not [each for each in loader.ids(text) if each.endswith("/far")]
    assert len([each for each in loader.ids(text, deep=True) if each.endswith("/far")]) == 1
