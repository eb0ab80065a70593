"""A script gives the answer that opspec gave."""

import opspec

KERNELS = """
import itertools, os
import torch

calls_with_grad = itertools.count()

def drifts(x):
    return x + (1e-8 if "MENDED" in os.environ else 3e-6)

def loses_the_imaginary_part(x):
    return torch.complex(x * torch.nan, x if "MENDED" in os.environ else -x)

def loses_a_sign(x):
    return (x * 0 if "MENDED" in os.environ else (x * 0).abs()), (x * 0).abs()

def fails_once(x):
    if x.requires_grad and next(calls_with_grad) == 1 and not os.path.exists("failed"):
        os.mkdir("failed")
        raise ValueError("once")
    return x.relu()
"""
CLOSE = """
extends: _relu.yaml
op: float64
dtypes: [float64]
golden: x + 0
kernel: k.py:drifts
outputs: {out: {check: "close(out, golden.out)"}}
---
extends: _relu.yaml
op: complex
golden: torch.complex(x * nan, x)
kernel: k.py:loses_the_imaginary_part
outputs: {out: {check: "close(out, golden.out)"}}
"""


def test_close_is_the_same_in_a_script(failures, project):
    """float64 has a smaller default atol than other dtypes, and a NaN real part excuses no imaginary part."""
    project.write("k.py", KERNELS)
    project.write("one.yaml", CLOSE)
    found = failures(project, "one.yaml")
    assert [case["kind"] for case in found.cases.values()] == ["mismatch"] * 2, found.run.out
    for (status, said), mended in found.scripts(found.dumps).values():
        assert (status, said.strip()) == (1, "this is false: close(out, golden.out)")
        assert mended[0] == 0, mended[1]
    assert project.run("one.yaml", env={"MENDED": "1"}).statuses() == {"pass"}


def test_the_sign_of_zero_counts_only_in_the_output_that_asks_for_it(failures, project):
    project.write("k.py", KERNELS)
    outputs = "{strict: {tolerance: {signed_zero: true}}, loose: {}}"
    spec = f"{{extends: _relu.yaml, golden: '(x * 0, x * 0)', kernel: k.py:loses_a_sign, outputs: {outputs}}}"
    project.write("one.yaml", spec)
    found = failures(project, "one.yaml")
    (((status, said), mended),) = found.scripts(found.dumps).values()
    assert (status, said.partition(":")[0]) == (1, "strict")
    assert mended[0] == 0, mended[1]


def test_a_failure_that_does_not_come_again_is_saved_with_the_sample_that_failed(failures, project):
    project.write("k.py", KERNELS)
    project.write("one.yaml", "{extends: _relu.yaml, kernel: k.py:fails_once, variants: [grad]}")
    found = failures(project, "one.yaml")
    (case,) = found.cases.values()
    assert (case["sample"], case["exception"]) == (1, "ValueError")
    assert case["extra"]["caveat"].endswith("it comes and goes")
    upstream = opspec.read_dump(found.folder / case["extra"]["dump"])["inputs"]["upstream gradient:out"]
    assert not upstream.is_contiguous()
