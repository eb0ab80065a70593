"""Every op of the catalog, with torch's own op as the kernel."""

import os
from fnmatch import fnmatch

import pytest
import yaml

from opspec.spec.load import catalog

# Where torch has the op but the catalog does not trust it as the golden. Elsewhere the kernel is the golden itself.
TORCH = {
    "conv_transpose2d": "F.conv_transpose2d",
    "cosh": "torch.cosh",
    "gcd": "torch.gcd",
    "gelu": "F.gelu",
    "group_norm": "F.group_norm",
    "median": "torch.median",
    "prod": "torch.prod",
    "sinh": "torch.sinh",
}
# The cases that may fail, since torch is wrong there: see docs/torch-bugs.md. They need not, as that depends on the
# processor and the release.
TORCH_IS_WRONG = {
    "cpu": [
        "conv_transpose2d/torch/float16/*",
        "cosh/torch/float32/*",
        "gcd/torch/int*",
        "gelu/torch/*/inf*",
        "gelu/torch/*/special",
        "gelu/torch/*/wide",
        "group_norm/torch/*channels_last",
        "median/torch/*/expanded",
        "prod/torch/float16/*",
        "sinh/torch/float32/*",
    ],
    "cuda": [
        "*attention/torch/*/misaligned",
        "*attention/torch/*/padded",
        "*attention/torch/*float16/*/grad",
        "*conv2d/torch/float16/*/offset+channels_last",
        "conv*/torch/float32/*channels_last",
        "conv_transpose2d/torch/bfloat16/*/inf*",
        "conv_transpose2d/torch/bfloat16/*/nan*",
        "conv_transpose2d/torch/float16/*",
        "gcd/torch/int*",
        "linear/torch/bfloat16/*/offset+transposed",
        "cumm[ai][xn]/torch/*float16/*/grad",
    ],
}
OPS = {spec.op.name: spec.op for spec in catalog()}


def run_catalog(project, device, variants, *options):
    documents = [
        {
            "op": name,
            "extends": name,
            "kernels": {"torch": TORCH.get(name, op.golden.target)},
            **({"variants": variants} if variants else {}),
        }
        for name, op in OPS.items()
    ]
    project.write("catalog.yaml", yaml.safe_dump_all(documents))
    return project.run("catalog.yaml", *options, device=device, timeout=3600)


def assert_torch_passes(run, device, left_out=()):
    wrong = [
        f"{case['id']}: {case['message'].splitlines()[0]}"
        for case in run.cases
        if case["status"] not in ("pass", "skip")
        and (case["variant"] == "base" or not any(fnmatch(case["id"], known) for known in TORCH_IS_WRONG[device]))
    ]
    assert not wrong, "\n".join(wrong)
    assert {case["op"] for case in run.where(status="pass", variant="base")} == set(OPS).difference(left_out)
    assert not run.where(status="skip", variant="base")


def test_base_cases_and_gradients(project):
    dtypes = [f"--dtype={name}" for name in ("float32", "int8", "int64", "float8_e4m3fn")]
    run = run_catalog(project, "cpu", ["grad"], *dtypes)
    assert_torch_passes(run, "cpu", left_out=["w4a16_mm"])  # it has 16 bits only; the audit's tests run it
    assert {"exp", "layer_norm", "conv2d", "cross_entropy"} <= {case["op"] for case in run.where(variant="grad")}


@pytest.mark.skipif(not os.environ.get("OPSPEC_WHOLE_CATALOG"), reason="takes minutes; set OPSPEC_WHOLE_CATALOG=1")
def test_every_case_on_the_cpu(project):
    assert_torch_passes(run_catalog(project, "cpu", None), "cpu")


@pytest.mark.gpu
@pytest.mark.parametrize("variants", [None, ["grad"]], ids=["forward", "backward"])
def test_every_case_on_a_gpu(project, variants):
    assert_torch_passes(run_catalog(project, "cuda", variants), "cuda")
