"""torch's own CUDA kernels sum in other orders than the golden, and must be blamed only where they are wrong."""

import subprocess
import sys
from fnmatch import fnmatch

import pytest
import yaml

pytestmark = pytest.mark.gpu
MATMUL = {
    "golden": "(a.double() @ b.double()).to(a.dtype)",
    "inputs": {"a": {"shape": ["M", "K"]}, "b": {"shape": ["K", "N"]}},
    "shapes": [{"M": 64, "K": 64, "N": 64}, {"M": 37, "K": 1000, "N": 70}, {"M": 128, "K": 2048, "N": 96}],
}
# Under `auto` a kernel may do whatever the golden does at the same dtype, so each golden takes another path.
OPS = {
    "matmul": {**MATMUL, "kernel": "a @ b"},
    "matmul_in_float32": {**MATMUL, "kernel": "strict.py:matmul", "dtypes": ["float16"]},
    "softmax": {
        "golden": "x.double().softmax(-1).to(x.dtype)",
        "kernel": "x.softmax(-1)",
        "shapes": [[5, 37], [64, 1024], [2, 50257]],
    },
    "layer_norm": {
        "golden": "F.layer_norm(x.double(), [N], w.double(), b.double()).to(x.dtype)",
        "kernel": "F.layer_norm(x, [N], w, b)",
        "inputs": {"x": {"shape": ["M", "N"]}, "w": {"shape": ["N"]}, "b": {"shape": ["N"]}},
        "shapes": [{"M": 5, "N": 37}, {"M": 64, "N": 1024}, {"M": 4, "N": 16384}],
    },
    "sum": {
        "golden": "x.double().sum(dim).to(x.dtype)",
        "kernel": "x.sum(dim)",
        "attrs": {"dim": [0, -1]},
        "shapes": [[5, 37], [64, 1024], [4, 100000]],
    },
    "cumsum": {
        "golden": "x.double().cumsum(-1).to(x.dtype)",
        "kernels": {"torch": "x.cumsum(-1)", "in_float32": "x.cumsum(-1, dtype=torch.float32).to(x.dtype)"},
        "shapes": [[5, 37], [64, 1024], [20000]],
    },
    "attention": {
        "golden": "F.scaled_dot_product_attention(q.double(), k.double(), v.double(), is_causal=causal).to(q.dtype)",
        "kernel": "F.scaled_dot_product_attention(q, k, v, is_causal=causal)",
        "inputs": ["q", "k", "v"],
        "attrs": {"causal": [False, True]},
        "shapes": [[1, 2, 37, 32], [1, 2, 256, 64]],
    },
}
STRICT = """
    import torch

    def matmul(a, b):
        torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
        try:
            return a @ b
        finally:
            torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = True
"""
# The cases that may fail, each with plain torch code that is true while torch has the fault. See docs/torch-bugs.md.
HALF = "dict(dtype=torch.float16, device='cuda')"
TORCH_IS_WRONG = {
    ("cumsum/torch/float16/*", "cumsum/torch/bfloat16/*"): f"""
x = torch.tensor([6e4, 6e4, -6e4, -6e4], **{HALF})
wrong = x.cumsum(0)[-1] != 0
""",
    ("matmul/python/float16/K=1000,*",): f"""
a, b = torch.full((37, 1000), 200, **{HALF}), torch.full((1000, 70), 200, **{HALF})
b[500:] *= -1
wrong = (a @ b).isnan().any()
""",
    ("attention/*/misaligned", "attention/*/padded"): f"""
x = torch.randn(1 + 2 * 37 * 32, **{HALF})[1:].view(1, 2, 37, 32)
attend = torch.nn.functional.scaled_dot_product_attention
wrong = not torch.allclose(attend(x, x, x), attend(*[x.clone()] * 3), atol=0.1)
""",
    ("attention/*/empty",): f"""
x = torch.zeros(0, 2, 37, 32, **{HALF})
wrong = torch.nn.functional.scaled_dot_product_attention(x, x, x) is None
""",
}


@pytest.fixture(scope="module")
def failures(shared_project):
    specs = [{"op": op, "dtypes": "floats", "variants": "all", **spec} for op, spec in OPS.items()]
    shared_project.write("strict.py", STRICT)
    shared_project.write("ops.yaml", yaml.safe_dump_all(specs, sort_keys=False))
    run = shared_project.run("ops.yaml", device="cuda")
    assert {case["op"] for case in run.where(status="pass", variant="base")} == set(OPS)
    return {case["id"]: case["message"] for case in run.cases if case["status"] not in ("pass", "skip")}


def test_torch_is_blamed_nowhere_else(failures):
    known = [pattern for patterns in TORCH_IS_WRONG for pattern in patterns]
    assert not {id: why for id, why in failures.items() if not any(fnmatch(id, pattern) for pattern in known)}


@pytest.mark.parametrize("patterns", TORCH_IS_WRONG, ids=lambda patterns: patterns[0].partition("/")[0])
def test_where_torch_is_blamed_it_is_wrong_without_opspec(failures, patterns):
    program = f"import torch\n{TORCH_IS_WRONG[patterns]}\nprint(bool(wrong))"
    wrong = subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "True"
    assert any(fnmatch(id, pattern) for id in failures for pattern in patterns) == wrong
