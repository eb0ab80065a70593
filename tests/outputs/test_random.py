"""Ops that are compared as distributions."""

import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from opspec.compare.distributions import first_difference, log_chance

HERE = Path(__file__).parent
FAULTS = {
    "dropout/no_rescale": "are unlike any that the golden gave",
    "dropout/rate": "of the values of out are non-zero",
    "small/same_rows": "that are 32 apart go together",
    "small/one_seed": "every call gave the same result",
    "small/unseeded": "the same seed gave another out",
    "small/new_mask": "draw",
    "top_p/one_more": "are unlike any that the golden gave",
    "top_p/temperature": "of the values of token",
}


@pytest.fixture(scope="module")
def folder(shared_project):
    shutil.copytree(HERE / "project", shared_project.path, dirs_exist_ok=True)
    return shared_project


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def run(folder, request):
    return folder.run("random.yaml", "-j", 1, device=request.param)


@pytest.mark.parametrize("op", ["dropout", "small", "top_p", "never"])
def test_the_correct_twin_passes(run, op):
    assert run.statuses(op=op, kernel="right") == {"pass"}


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_is_caught(run, name):
    op, kernel = name.split("/")
    (case,) = run.where(op=op, kernel=kernel, status="fail")
    assert FAULTS[name] in case["message"]


def test_an_output_that_never_varies_is_held_to_the_usual_tolerance(run):
    (case,) = run.where(op="never", kernel="near")
    assert case["status"] == "fail" and case["evidence"]


def test_a_tie_at_the_cut_off_blames_no_kernel(run):
    (case,) = run.where(op="tied")
    assert case["status"] == "skip" and "rounding changes the golden's own distribution" in case["message"]


def test_a_backward_with_a_new_mask_is_dumped_though_no_gradient_has_the_shape_of_the_result(folder):
    (case,) = folder.run("mixed.yaml", "-j", 1, "--variant", "grad", "--dump", "dumps").cases
    assert "the gradients do not fit the forward's result" in case["message"]
    words = [sys.executable, "-u", HERE.parent / "repro/scripts.py", case["extra"]["dump"]]
    ((faulty, mended),) = json.loads(subprocess.check_output(words, cwd=folder.path)).values()
    assert (faulty[0], mended[0]) == (1, 0) and "do not fit" in faulty[1]


def test_a_doubt_is_settled_by_more_calls(run):
    (case,) = run.where(op="doubt")
    assert case["status"] == "fail" and case["message"].endswith("(2048 calls)")


@pytest.mark.parametrize("fault", ["short_nucleus", "shared_noise"])
def test_a_sampler_of_a_few_rows_is_told_by_its_rare_tokens(fault):
    generator = torch.Generator().manual_seed(0)
    tokens = torch.rand(4, 10, generator=generator).argsort()

    def draws(fault=None):
        probs = 0.8 ** torch.arange(9.0 if fault == "short_nucleus" else 10.0)
        noise = torch.empty(1024, 1 if fault == "shared_noise" else 4, len(probs)).exponential_(generator=generator)
        return {"out": tokens[torch.arange(4), (probs / noise).argmax(-1)].double()}

    def alarm(fault):
        return first_difference(draws(fault), draws(), draws(), {"out": torch.zeros(4)}, {"out": (4,)})

    assert alarm(fault) and not alarm(None)


def test_the_chance_is_never_below_the_exact_one():
    calls = 12
    for more in range(calls + 1):
        for fewer in range(more):
            total = more + fewer
            tail = sum(math.comb(calls, k) * math.comb(calls, total - k) for k in range(more, total + 1))
            bound = log_chance(torch.tensor(more), torch.tensor(fewer), calls).exp()
            assert 1 - 1e-12 <= bound / (tail / math.comb(2 * calls, total)) <= 2


def test_elements_that_share_their_randomness_raise_no_false_alarm():
    generator = torch.Generator().manual_seed(0)
    rounding = {"out": torch.full([4], 1e-6, dtype=torch.float64)}

    def draws(rate, error=0.0):
        return {"out": (torch.rand(48, 1, generator=generator) > rate).double().expand(48, 4) * (1 + error)}

    def alarm(rate):
        return first_difference(draws(rate, 9e-7), draws(0.3), draws(0.3), rounding, {"out": (4,)}, false_alarms=0.01)

    assert not any(alarm(0.3) for _ in range(30))
    assert alarm(0.95)
