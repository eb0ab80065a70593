"""torch's own CUDA kernels are right, and sum in other orders than the golden."""

import pytest

pytestmark = pytest.mark.gpu
COMMON = "dtypes: [floats]\nvariants: all\n"
# Under `auto` a kernel may do whatever the golden does at the same dtype, so each golden takes another path.
OPS = {
    "matmul": """
        golden: (a.double() @ b.double()).to(a.dtype)
        kernel: a @ b
        inputs: {a: {shape: [M, K]}, b: {shape: [K, N]}}
        shapes: [{M: 64, K: 64, N: 64}, {M: 37, K: 1000, N: 70}, {M: 256, K: 4096, N: 128}]
    """,
    "softmax": """
        golden: x.double().softmax(-1).to(x.dtype)
        kernel: x.softmax(-1)
        shapes: [[5, 37], [64, 1024], [4, 50257]]
    """,
    "layer_norm": """
        golden: F.layer_norm(x.double(), [N], w.double(), b.double()).to(x.dtype)
        kernel: F.layer_norm(x, [N], w, b)
        inputs: {x: {shape: [M, N]}, w: {shape: [N]}, b: {shape: [N]}}
        shapes: [{M: 5, N: 37}, {M: 64, N: 1024}, {M: 4, N: 16384}]
    """,
    "sum": """
        golden: x.double().sum(dim).to(x.dtype)
        kernel: x.sum(dim)
        attrs: {dim: [0, -1]}
        shapes: [[5, 37], [64, 1024], [4, 100000]]
    """,
    "cumsum": """
        golden: x.double().cumsum(-1).to(x.dtype)
        kernel: x.cumsum(-1)
        shapes: [[5, 37], [64, 1024], [20000]]
    """,
    "attention": """
        golden: F.scaled_dot_product_attention(q, k, v, is_causal=causal)
        kernel: F.scaled_dot_product_attention(q, k, v, is_causal=causal)
        inputs: [q, k, v]
        attrs: {causal: [false, true]}
        shapes: [[1, 2, 37, 32], [2, 4, 256, 64]]
    """,
}


@pytest.fixture(scope="module")
def run(shared_project):
    for name, text in OPS.items():
        spec = shared_project.write(f"{name}.yaml", text)
        spec.write_text(f"op: {name}\n{COMMON}{spec.read_text()}")
    return shared_project.run(device="cuda")


@pytest.mark.parametrize("op", OPS)
def test_torch_is_not_blamed(run, op):
    assert not [(case["id"], case["message"]) for case in run.where(op=op) if case["status"] not in ("pass", "skip")]
    assert {case["dtype"] for case in run.where(op=op, status="pass")} == {"float32", "float16", "bfloat16"}
