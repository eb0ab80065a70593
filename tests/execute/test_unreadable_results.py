"""Results that hold no values, under each way of judging a result."""

import pytest
import yaml

KERNELS = """
import torch
from torch._subclasses import FakeTensorMode

def shrunk(x, share):
    out = x * 2
    out.untyped_storage().resize_(int(out.nbytes * share))
    return out

def right(x): return x * 2
def sparse(x): return (x * 2).to_sparse()
def view_to_the_last_byte(x): return torch.cat([x, x * 2])[len(x):]
def meta(x): return x.to("meta")
def sparse_meta(x): return x.to_sparse().to("meta")
def fake(x): return FakeTensorMode().from_tensor(x * 2)
def freed(x): return shrunk(x, 0)
def one_byte_short(x): return shrunk(x, 0.999)
def parameter(x): return torch.nn.Parameter(x * 2, requires_grad=False)
def short_parameter(x): return torch.nn.Parameter(shrunk(x, 0.5), requires_grad=False)
def nested(x): return torch.nested.as_nested_tensor([x * 2], layout=torch.jagged)
"""
VERDICTS = {
    **dict.fromkeys(["right", "sparse", "view_to_the_last_byte", "parameter"], ("pass", None)),
    **dict.fromkeys(
        ["meta", "sparse_meta", "fake", "freed", "one_byte_short", "short_parameter"], ("fail", "unwritten")
    ),
    "nested": ("error", "load"),
}
JUDGED = {
    "floats": {"golden": "x * 2"},
    "integers": {"golden": "x * 2", "dtypes": ["int32"]},
    "random": {"golden": "x * 2 + torch.rand_like(x) * 0", "random": True},
    "by_a_check_that_reads_nothing": {"outputs": {"out": {"check": "out.shape == x.shape"}}, "dtypes": ["int32"]},
}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_result_without_values_never_passes(project, device):
    project.write("k.py", KERNELS)
    kernels = {name: f"k.py:{name}" for name in VERDICTS}
    common = {"inputs": ["x"], "shapes": [[4, 8]], "variants": [], "kernels": kernels}
    project.write("a.yaml", yaml.safe_dump_all({"op": op, **common, **keys} for op, keys in JUDGED.items()))
    cases = project.run("a.yaml", device=device).cases
    verdicts = {(case["op"], case["kernel"]): (case["status"], case["kind"]) for case in cases}
    assert verdicts == {(op, name): verdict for op in JUDGED for name, verdict in VERDICTS.items()}
