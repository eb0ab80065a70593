"""`opspec record`, and the specs that it writes."""

import signal
import tracemalloc

import numpy as np
import pytest
import yaml
from click.testing import CliRunner

from opspec.cli import group
from opspec.record import log

LIBRARY = """
import torch

ops = torch.library.Library("mine", "DEF")
ops.define("accumulate(Tensor x, Tensor(a!) total, float alpha=2.0) -> ()")
ops.impl("accumulate", lambda x, total, alpha=2.0: (total.add_(x, alpha=alpha), None)[1], "CPU")

def rmsnorm(h, w, epsilon=1e-6):
    return torch.nn.functional.rms_norm(h, w.shape, w, epsilon)

def dense_only(x, weight, bias):
    return torch.nn.functional.linear(x.as_strided(x.shape, x.contiguous().stride()), weight, bias)
"""
PROGRAM = """
import os, sys, torch, torch.nn as nn, torch.nn.functional as F
from library import rmsnorm

assert sys.argv[1:] == ["--rows", "-m"]
assert not torch._C._is_multithreading_enabled()  # only a device has autograd threads, so a GPU test shows the effect
embed, head = nn.Embedding(50, 16), nn.Linear(16, 50, bias=False)
layer = nn.TransformerEncoderLayer(16, 2, 32, 0.0, "gelu", batch_first=True)
tokens, mask = torch.randint(50, (2, 9)), nn.Transformer.generate_square_subsequent_mask(8)
logits = head(layer(F.dropout(embed(tokens[:, :-1]) * 4.0), mask, is_causal=True))
F.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten()).backward()
with torch.no_grad():
    for weight in layer.parameters():
        weight.add_(weight.grad, alpha=-0.1)

x = torch.full((4, 6), 1234.5)
class Custom(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x.clone())
    backward = staticmethod(lambda ctx, gradient: gradient.erf())
Custom.apply(x.clone().requires_grad_()).backward(x)
torch.ops.mine.accumulate(x, x.clone(), 3.0), rmsnorm(x, x[0])
x.flip(0, 1), x.max(), x.max(0), x.bfloat16(), x[0].expand(3, 6).cos(), F.relu(x.clone(), inplace=True)
torch.cat([x, x], 1), torch.einsum("ij,kj->ik", x, x), x.masked_fill(x > 0, float("-inf")), x.topk(2, dim=0)
F.batch_norm(x, torch.zeros(6), torch.ones(6), training=True), x.tanh()
for size in [*range(1, 31), *[17] * 5]:
    torch.ones(size).sin()
print("done", flush=True)
os.abort()
"""


@pytest.fixture(scope="module")
def recorded(shared_project):
    shared_project.write("library.py", LIBRARY)
    shared_project.write("train.py", PROGRAM)
    shared_project.write("specs/tanh.yaml", "# mine\n")
    options = "--output", "specs", "--rows", "6", "--function", "library:rmsnorm"
    return shared_project.opspec("record", *options, "train.py", "--rows", "-m")


def spec(project, name):
    return yaml.safe_load((project.path / f"specs/{name}.yaml").read_text())


def test_a_crash_keeps_what_was_recorded_and_nothing_is_overwritten(recorded, shared_project):
    assert (recorded.code, recorded.out) == (128 + signal.SIGABRT, "done\n")
    assert "tanh.yaml is there already" in recorded.err
    assert (shared_project.path / "specs/tanh.yaml").read_text() == "# mine\n"
    assert "dropout" in recorded.err.partition("Not recorded:")[2]
    assert recorded.err.count("not written") == 1


def test_the_specs_pass_with_torch_and_find_a_fault_at_the_strides_seen(recorded, shared_project):
    shared_project.write("other.yaml", "op: dense\nextends: specs/linear.yaml\nkernel: library.py:dense_only")
    kernels = "{right: 'total.add_(x, alpha=alpha)'}"
    shared_project.write("another.yaml", f"op: another\nextends: specs/mine.accumulate.yaml\nkernels: {kernels}")
    run = shared_project.run("specs", "other.yaml", "another.yaml", "--variant", "base", "-j", "1")
    assert {case["op"] for case in run.cases if case["status"] != "pass"} == {"dense", "mine.accumulate"}
    (own,) = run.where(op="mine.accumulate", kernel="python")
    assert (own["status"], "its own golden" in own["message"]) == ("skip", True)
    assert run.statuses(op="another", kernel="right") == {"pass"}
    model = "embedding mul linear scaled_dot_product_attention layer_norm gelu cross_entropy add_"
    others = "erf mine.accumulate library.rmsnorm flip max to_bfloat16 cos relu cat einsum masked_fill topk batch_norm"
    assert {*model.split(), *others.split()} <= {case["op"] for case in run.cases}
    wrong = {case["id"] for case in run.where(op="dense", variant="base", status="fail")}
    assert (
        wrong == {case["id"] for case in run.where(op="dense", variant="base") if "STRIDES=16:" in case["id"]} != set()
    )


def test_a_spec_extends_the_catalog_and_holds_no_values(recorded, shared_project):
    norm, own = spec(shared_project, "layer_norm"), spec(shared_project, "library.rmsnorm")
    assert (norm["extends"], norm["variants"], len(norm["shapes"])) == ("layer_norm", ["values", "grad"], 1)
    assert (own["extends"], own["kernel"]["args"]) == ("rms_norm", "x, weight, eps")
    assert spec(shared_project, "mine.accumulate")["outputs"] == ["total"]
    assert "mine.accumulate.yaml, which needs a golden" in recorded.err
    assert not any("1234" in file.read_text() for file in (shared_project.path / "specs").iterdir())


def test_the_most_frequent_and_the_most_extreme_rows_are_kept(recorded, shared_project):
    sizes = {row["x"][0] for row in spec(shared_project, "sin")["shapes"]}
    assert len(sizes) == 6
    assert {1, 17, 30} <= sizes
    assert "6 rows, and 24 more were left out" in (shared_project.path / "specs/sin.yaml").read_text()


def test_a_module_is_recorded_with_its_values(project):
    project.write("test_it.py", "import torch\ndef test(): assert torch.tensor([0.5, 3.0]).log().sum() < 0")
    run = project.opspec(
        "record", "-o", "specs", "--values", "-m", "pytest", "-q", env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    )
    assert (run.code, "1 failed" in run.out) == (1, True)
    file = spec(project, "log")["inputs"]["x"]["values"]["file"]
    assert np.load(project.path / "specs" / file).tolist() == [0.5, 3.0]


def test_memory_and_the_log_stay_bounded_while_every_call_is_new(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "HELD", 32)
    monkeypatch.setattr(log, "MAX_LINES", 100)
    calls = log.Log(tmp_path)

    def see(size):
        call = {"op": "sin", "inputs": {"x": {"shape": [size], "dtype": "float32", "strides": None}}}
        if not calls.again("sin", size):
            calls.add("sin", size, lambda number: call)

    tracemalloc.start()
    for size in range(2000):
        see(size), see(77)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 300_000  # all of them would take over a megabyte
    assert len((tmp_path / log.FILE).read_text().splitlines()) < 140
    calls.rewrite()
    ops, forgotten = log.read(tmp_path)
    assert len(ops["sin"]) + forgotten.rows["sin"] == 2000
    assert sum(each.count for each in ops["sin"]) + forgotten.calls["sin"] == 4000
    assert [log.tensors_of(each.call)[0]["shape"] for each in log.chosen(ops["sin"], 3)] == [[77], [1999], [0]]


@pytest.mark.parametrize(
    ("words", "message"),
    [("python a.py", "leave `python` out"), ("--row 3 a.py", "no such option: --row"), ("-m", "needs a module")],
)
def test_bad_usage(tmp_path, words, message):
    run = CliRunner().invoke(group, ["record", "-o", str(tmp_path), *words.split()])
    assert (run.exit_code, message in run.output) == (2, True)
