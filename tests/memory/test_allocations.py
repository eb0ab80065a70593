"""What a kernel takes from `torch.empty` is guarded and poisoned. That must never harm a right kernel."""

from functools import cache
from pathlib import Path

import pytest

PROJECT = Path(__file__).with_name("allocations_project")


@pytest.fixture(scope="module")
def run_on(shared_project):
    # One worker, so that each kernel meets whatever those before it left in torch.
    return cache(lambda device: shared_project.run(PROJECT, "-j", 1, device=device))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def run(request, run_on):
    return run_on(request.param)


def test_right_kernels_pass(run):
    right = [case for case in run.cases if case["kernel"].startswith("right")]
    assert len(right) > 20
    assert [(case["id"], case["message"]) for case in right if case["status"] != "pass"] == []


@pytest.mark.parametrize("kernel", ["short_custom_op", "short_threads", "short_function"])
def test_poison_reaches_custom_ops_threads_and_backward_passes(run, kernel):
    assert run.kinds(kernel=kernel) == {"unwritten"}


@pytest.mark.gpu
def test_a_kernel_may_capture_a_cuda_graph(run_on):
    assert run_on("cuda").statuses(kernel="in_a_cuda_graph") == {"pass"}
