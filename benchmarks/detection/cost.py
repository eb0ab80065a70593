"""Count how often a passing case calls the golden, with one kernel in each spec, so that no call is shared."""

import tempfile
from pathlib import Path

import torch
import yaml

import opspec

QKV = {name: {"shape": [2, 20, 8]} for name in "qkv"}
X = {"x": {"shape": [4, 8192]}}


def linear_attention(q, k, v):
    state, rows = 0, []
    for t in range(q.shape[1]):
        state = state + k[:, t, :, None].float() * v[:, t, None, :].float()
        rows.append(q[:, t, None, :].float() @ state)
    return torch.cat(rows, 1).to(q.dtype)


def masked_product(q, k, v):
    return ((q.float() @ k.float().mT).tril() @ v.float()).to(q.dtype)


def long_sum(x):
    return x.float().sum(-1).to(x.dtype)


def blocked_sum(x):
    return sum(block.sum(-1) for block in x.float().split(32, -1)).to(x.dtype)


def gelu(x):
    return torch.nn.functional.gelu(x)


def gelu_by_erf(x):
    return (0.5 * x.float() * (1 + torch.erf(x.float() * 0.5**0.5))).to(x.dtype)


def layer_norm(x):
    return torch.nn.functional.layer_norm(x, x.shape[-1:])


def two_pass(x):
    centred = x.float() - x.float().mean(-1, True)
    return (centred * (centred.square().mean(-1, True) + 1e-5).rsqrt()).to(x.dtype)


OPS = {
    linear_attention: (masked_product, QKV),
    long_sum: (blocked_sum, X),
    gelu: (gelu_by_erf, X),
    layer_norm: (two_pass, X),
}


def counted(name, log, *inputs):
    with Path(log).open("ab") as file:
        file.write(b".")
    return globals()[name](*inputs)


def main(seed=0):
    counts = {}
    with tempfile.TemporaryDirectory() as folder:
        path, documents = Path(folder, "counted.yaml"), []
        for golden, (kernel, inputs) in OPS.items():
            for group, variants in {"values": ["values"], "grad": ["grad"]}.items():
                op = f"{golden.__name__}_{group}"
                args = f"{golden.__name__!r}, {str(Path(folder, op))!r}, {', '.join(inputs)}"
                spec = {"op": op, "inputs": inputs, "dtypes": ["float32", "bfloat16"], "variants": variants}
                code = {
                    "golden": {"python": f"{__file__}:counted", "args": args},
                    "kernel": f"{__file__}:{kernel.__name__}",
                }
                documents.append(spec | code)
        path.write_text(yaml.safe_dump_all(documents, sort_keys=False))
        results = list(opspec.run_specs(opspec.load_specs(path), device="cpu", seed=seed, jobs=1))
        for op in (document["op"] for document in documents):
            counts[op] = Path(folder, op).stat().st_size / sum(each.op == op for each in results)
    print("calls of the golden for each case\n" + "\n".join(f"  {op:26}{count:5.1f}" for op, count in counts.items()))
    failed = [each for each in results if each.status in ("fail", "error")]
    for each in failed:
        print(f"  blamed {each.id}: {each.message}")
    return max(counts.values()) <= 20 and not failed
