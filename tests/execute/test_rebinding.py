"""A kernel whose code rebinds a function of the golden must not be compared with itself."""

import pytest
import yaml

HEAD = "import torch\nimport torch.nn.functional as F\n"
FILES = {
    "on_import": "F.gelu = lambda x: x.relu()\ndef run(x): return F.gelu(x)",
    "right_patch": "F.silu = lambda x: x * x.sigmoid()\ndef run(x): return F.silu(x)",
    "unrelated": "F.mish = torch.relu\ndef run(x): return x * x.sigmoid()",
    "to_builtin": "torch.tanh = torch.sigmoid\ndef run(x): return torch.tanh(x)",
    "method": "torch.Tensor.softmax = lambda x, dim: x.sigmoid()\ndef run(x): return x.softmax(-1)",
    "operator_": "torch.Tensor.__matmul__ = lambda a, b: a * b\ndef run(x): return x @ x",
    "in_call": "def run(x):\n    F.elu = torch.relu\n    return F.elu(x)",
    "ref": "def act(x): return x.sin()\ndef golden(x): return act(x) + 1",
    "ref_patcher": "import ref\nref.act = torch.cos\ndef run(x): return ref.golden(x)",
    "both": "F.softplus = torch.relu\ndef golden(x): return F.softplus(x)\ndef run(x): return F.softplus(x)",
    "sharing": "def act(x): return x.sin()\ndef golden(x): return act(x)\ndef run(x): return act(x)",
    "lib": "def act(x): return x.sin()",
    "lib_patcher": "import lib\nlib.act = torch.cos\ndef run(x): return -x",
    "lib_user": "from lib import act\ndef golden(x): return act(x)",
    "own_patch": "F.selu = torch.sin\ndef golden(x): return F.selu(x)",
    "lazy": """
def act(x): raise RuntimeError
ready = False
def golden(x):
    global act, ready
    if not ready:
        act, ready = torch.sin, True
    return act(x)""",
}
# In the order in which one worker runs them.
SPECS = {
    "on_import": ("F.gelu(x)", "on_import.py:run", "fail"),
    "later_wrong": ("F.gelu", "x.relu()", "fail"),
    "in_module": ("torch.nn.GELU", "on_import.py:run", "fail"),
    "later_right": ("F.gelu", "F.gelu(x)", "pass"),
    "right_patch": ("F.silu(x)", "right_patch.py:run", "pass"),
    "unrelated": ("F.silu(x)", "unrelated.py:run", "pass"),
    "to_builtin": ("torch.tanh(x)", "to_builtin.py:run", "fail"),
    "method": ("F.softmax(x, -1)", "method.py:run", "fail"),
    "operator": ("x @ x", "operator_.py:run", "fail"),
    "in_call": ("F.elu(x)", "in_call.py:run", "fail"),
    "goldens_module": ("ref.py:golden", "ref_patcher.py:run", "fail"),
    "one_file": ("both.py:golden", "both.py:run", "fail"),
    "sharing": ("sharing.py:golden", "sharing.py:run", "pass"),
    "patches_a_library": ("-x", "lib_patcher.py:run", "pass"),
    "uses_that_library": ("lib_user.py:golden", "x.cos()", "fail"),
    "goldens_own_patch": ("own_patch.py:golden", "x.sin()", "pass"),
    "lazy_golden": ("lazy.py:golden", "x.sin()", "pass"),
}


@pytest.fixture(scope="module")
def run(shared_project):
    for name, text in FILES.items():
        shared_project.write(f"{name}.py", HEAD + text)
    common = {"shapes": [[4, 4], [5, 5]], "variants": ["negative"]}
    specs = [{"op": op, "golden": golden, "kernel": kernel, **common} for op, (golden, kernel, _) in SPECS.items()]
    outputs = {"out": {"check": "close(out, F.gelu(x))"}}
    specs.append({"op": "checked", "kernel": "on_import.py:run", "outputs": outputs, **common})
    return shared_project.run(shared_project.write("a.yaml", yaml.safe_dump_all(specs)), "-j", 1)


@pytest.mark.parametrize("op", SPECS)
def test_the_golden_keeps_the_original(run, op):
    assert run.statuses(op=op) == {SPECS[op][2]}
    assert run.kinds(op=op) <= {"mismatch"}


def test_so_does_a_check(run):
    assert run.statuses(op="checked") == {"fail"}
