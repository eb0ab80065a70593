"""Triton, interpreted and compiled. In the project's specs, kernels named right* must pass on both."""

import importlib.util
import itertools
from functools import cache
from pathlib import Path

import pytest

PROJECT = Path(__file__).with_name("triton_project")
pytestmark = pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs Triton")


@pytest.fixture(scope="module")
def run_on(shared_project):
    return cache(lambda device: shared_project.run(PROJECT, device=device))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def run(request, run_on):
    return run_on(request.param)


def line_of(comment):
    lines = (PROJECT / "launches.py").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))


def test_right_kernels_pass(run):
    right = [case for case in run.cases if case["kernel"].startswith("right")]
    assert sum(case["dtype"] == "bfloat16" for case in right) > 10
    assert [(case["id"], case["message"]) for case in right if case["status"] != "pass"] == []


@pytest.mark.parametrize(
    ("op", "kernel"), [("add", "wrong"), ("cast", "truncates"), ("as_golden", "wrong"), ("copy", "no_reset")]
)
def test_wrong_kernels_fail(run, op, kernel):
    assert run.statuses(op=op, kernel=kernel) - {"skip"} == {"fail"}
    assert run.kinds(op=op, kernel=kernel) == {"mismatch"}


@pytest.mark.parametrize("op", ["clamp", "maximum"])
def test_plain_clamp_and_maximum_lose_nan(run, op):
    assert run.statuses(op=op, kernel="drops_nan", variant="base") == {"pass"}
    assert run.statuses(op=op, kernel="drops_nan", variant="nan") == {"fail"}


def test_an_unmasked_store_is_an_overrun(run):
    assert run.kinds(kernel="unmasked_store") == {"overrun"}


@pytest.mark.parametrize("kernel", ["tuned_halves", "wrapped_halves"])
def test_one_trial_of_an_autotuner_does_not_fill_what_another_leaves(run, kernel):
    assert run.kinds(kernel=kernel) == {"unwritten"}


def test_debug_turns_assertions_on(run):
    assert run.statuses(kernel="asserts") == {"fail"}


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        ("bad_range", "power of 2"),
        ("bad_grid", "grid `n / 8`"),
        ("no_block", "gets nothing for 'BLOCK'"),
        ("stray_config", "has no parameter 'TILE'"),
        ("tuned_and_given", "its own autotuner"),
        ("not_jit", "no @triton.jit function"),
        ("not_python", "use the `triton` form"),
    ],
)
def test_what_cannot_be_launched_is_a_load_error(run, kernel, words):
    (case,) = run.where(kernel=kernel)
    assert case["kind"] == "load"
    assert words in case["message"].splitlines()[0]


@pytest.mark.parametrize(
    ("kernel", "kind", "words"),
    [
        (
            "unmasked_load",
            "overread",
            f"launches.py:{line_of('overread')} reads up to 27 elements past the end of x_ptr",
        ),
        ("unmasked_store", "overrun", f"launches.py:{line_of('overrun')} writes up to 27 elements past the end of out"),
        ("reads_before", "overread", "1 element before the start of x_ptr"),
        ("atomic_past_end", "overrun", "1 element past the end of out_ptr"),
        ("far_store", "overrun", "past the end of out_ptr"),
    ],
)
def test_the_interpreter_names_a_stray_access(run_on, kernel, kind, words):
    (case,) = run_on("cpu").where(kernel=kernel)
    assert case["kind"] == kind
    assert words in case["message"]


ONE_TOO_MANY = """
import triton
import triton.language as tl

@triton.jit
def copy(x, out, n):
    at = tl.arange(0, 64)
    tl.store(out + at, tl.load(x + at, mask=at <= n), mask=at < n)
"""


def test_the_interpreter_gives_the_length_of_a_view_and_not_of_its_storage(project):
    project.write("k.py", ONE_TOO_MANY)
    kernel = '{triton: "k.py:copy", grid: "1", args: "x, out, x.numel()"}'
    spec = f"op: copy\ngolden: x.clone()\nshapes: [[37]]\nvariants: [misaligned]\nkernel: {kernel}"
    (case,) = project.run(project.write("a.yaml", spec)).where(variant="misaligned")
    assert "1 element past the end of x (offset 37; it holds 37)" in case["message"]


def test_masked_lanes_without_other_are_undefined_in_the_interpreter(run_on):
    run = run_on("cpu")
    assert run.statuses(op="sum", kernel="no_other") == run.statuses(op="max", kernel="no_other") == {"fail"}
    assert "without `other`" in run.where(op="sum", kernel="no_other")[0]["printed"]


@pytest.mark.parametrize(("kernel", "words"), [("bessel", "j0"), ("assembly", "inline_asm"), ("asks_driver", "GPU")])
def test_what_the_interpreter_cannot_do_is_a_skip(run_on, kernel, words):
    (case,) = run_on("cpu").where(kernel=kernel)
    assert case["status"] == "skip"
    assert words in case["message"]


def test_a_wrapper_may_import_triton_inside_the_call(project):
    project.write(
        "late.py",
        """
        import torch

        def copy(x):
            import launches

            out = torch.empty_like(x)
            launches.unmasked_load[(1,)](x, out, x.numel())
            return out
        """,
    )
    project.write("launches.py", (PROJECT / "launches.py").read_text())
    project.write("late.yaml", "{op: copy, golden: x, kernel: late.py:copy, shapes: [[64], [37]], variants: []}")
    assert sorted(str(case["kind"]) for case in project.run().cases) == ["None", "overread"]


@pytest.fixture(scope="module")
def limits(shared_project):
    """One worker, so that each kernel follows the one before it."""
    return shared_project.run(PROJECT / "_limits.yaml", "-j", 1, device="cuda")


@pytest.mark.gpu
def test_the_case_after_an_illegal_access_passes(limits):
    assert [case["kind"] for case in limits.where(kernel="illegal")] == ["crash"] * 2
    assert [case["status"] for case in limits.where(kernel="next")] == ["pass"] * 2


@pytest.mark.gpu
def test_huge_needs_64_bit_offsets(limits):
    assert limits.statuses(kernel="wide") == limits.statuses(kernel="narrow", variant="base") == {"pass"}
    assert limits.statuses(kernel="wide", variant="huge") == {"pass"}
    assert limits.statuses(kernel="narrow", variant="huge") == {"fail"}


@pytest.mark.gpu
def test_too_much_shared_memory_is_a_load_error(limits):
    (case,) = limits.where(kernel="greedy")
    assert case["kind"] == "load"
    assert "shared memory" in case["message"]


def test_a_wrapper_that_needs_a_gpu_is_skipped(project):
    project.write(
        "k.py",
        """
        import torch, triton

        @triton.jit
        def nothing(x_ptr):
            pass

        registers = lambda x: nothing.warmup(x, grid=(1,)).n_regs
        processors = lambda x: torch.cuda.get_device_properties(0).multi_processor_count

        def guarded(x):
            assert x.is_cuda and x.is_contiguous()

        def picky(x):
            assert x.ndim == 2, "needs a cuda matrix"
        """,
    )
    project.write("early.py", "import torch; f = torch.ones(1, device='cuda').add")
    kernels = "{a: k.py:registers, b: k.py:processors, c: early.py:f, d: k.py:guarded, e: k.py:picky}"
    project.write("a.yaml", f"{{op: a, golden: x, shapes: [[2]], variants: [], kernels: {kernels}}}")
    statuses = {case["kernel"]: case["status"] for case in project.run(env={"CUDA_VISIBLE_DEVICES": ""}).cases}
    assert statuses == {**dict.fromkeys("abcd", "skip"), "e": "fail"}


def test_only_the_triton_extra_asks_for_triton(root):
    """pip would write it over a vendor's Triton, which has another package name."""
    project = pytest.importorskip("tomllib").loads((root / "pyproject.toml").read_text())["project"]
    del project["optional-dependencies"]["triton"]
    requirements = itertools.chain(project["dependencies"], *project["optional-dependencies"].values())
    assert [requirement for requirement in requirements if "triton" in requirement.lower()] == []
