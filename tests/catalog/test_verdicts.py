"""Where a catalog spec departs from plain comparison with torch, it still tells right kernels from wrong ones."""

import pytest
import yaml

# op -> a kernel that is right but differs from torch, and one that is wrong.
KERNELS = {
    "gelu": (
        "(x.double() * (0.5 + 0.5 * torch.erf(x.double() * 0.5**0.5))).float()",
        "torch.where(x.isinf(), nan, F.gelu(x))",
    ),
    "sinh": (
        "torch.where(x.abs() < 80, x.sinh(), x.sign() * (x.abs() / 2).exp() / 2 * (x.abs() / 2).exp())",
        "torch.where(x.abs() < 80, x.sinh(), x.sign() * x.abs().exp() / 2)",
    ),
    "hardswish": (
        "torch.where(x <= -3, 0, torch.where(x >= 3, x, x * (x + 3) / 6))",
        "torch.where(x <= -3, 0, x * (x + 3) / 6)",
    ),
    "gcd": (
        "torch.gcd(x.long().abs(), y.long().abs()).to(x.dtype)",
        "torch.gcd(x.long(), y.long()).to(x.dtype) * torch.where(x == -2**31, -1, 1).to(x.dtype)",
    ),
    "topk": (
        "[part.flip(-1)[..., :k] for part in x.sort(stable=True)]",
        "(x.topk(k).values, x.topk(k).indices.flip(-1))",
    ),
    "kthvalue": (
        "(x.kthvalue(k).values, x.size(-1) - 1 - x.flip(-1).kthvalue(k).indices)",
        "(x.kthvalue(k).values, x.kthvalue(k - 1).indices)",
    ),
    "all": ("(x == 0).sum(dim) == 0", "x.sum(dim) != x.sum(dim)"),
    "any": ("(x != 0).sum(dim) > 0", "x.sum(dim) == x.sum(dim)"),
    "cross_entropy": (
        "F.nll_loss(x.log_softmax(1), target, reduction=reduction)",
        "F.cross_entropy(x, target.clamp(min=0), reduction=reduction)",
    ),
    "quantize_int8_per_row": ("rows.py:int8_ties_up", "rows.py:int8_truncated"),
    "quantize_float8_per_row": ("rows.py:float8_by_reciprocal", "rows.py:float8_through_e5m2"),
    "moe_topk_softmax": ("rows.py:last_of_tied_experts", "rows.py:one_expert_twice"),
    "quantize_mxfp4": ("rows.py:mxfp4_without_minus_zero", "rows.py:mxfp4_high_nibble_first"),
    "varlen_attention": ("rows.py:lse_of_no_key_is_inf", "rows.py:no_key_gives_nan"),
    "fused_linear_cross_entropy": ("rows.py:empty_mean_is_zero", "rows.py:mean_counts_ignored"),
}
# Wrong kernels that need one row of an op, or one of its checks.
NARROW = {
    "quantize_mxfp4": "rows.py:mxfp4_never_six",
    "varlen_attention": "rows.py:window_only_if_causal",
    "paged_attention": "rows.py:window_of_zero_is_none",
    "fused_moe": "rows.py:renormalised_weights",
    "selective_scan": "rows.py:always_softplus",
}
# Small rows that reach what the op leaves open.
SHAPES = {
    "varlen_attention": [{"Q": [5, 2], "KV": [3, 4], "G": 1, "H": 1, "D": 8}],
    "fused_linear_cross_entropy": [{"T": 9, "D": 4, "V": 5}],
}
# The first two add up to 0.749, which bfloat16 would round to 0.75.
NUCLEUS = """
op: nucleus
extends: top_p_sampling
kernel: opspec.catalog.goldens:top_p_sampling
inputs: {probs: {values: [0.5, 0.2490234375, 0.2, 0.05]}}
shapes: [{B: 2, V: 4, top_p: 0.7495}]
random: {calls: 48}
dtypes: [bfloat16]
variants: []
"""
ROWS = """
import torch
from opspec.catalog import attention, experts, goldens, recurrences

def scaled(x, largest):
    peak = x.abs().amax(-1, keepdim=True)
    return x * (largest / peak), peak / largest

def int8_ties_up(x):
    q, scale = scaled(x, 127)
    return (q + 0.5).floor().to(torch.int8), scale

def int8_truncated(x):
    q, scale = scaled(x, 127)
    return q.to(torch.int8), scale

def float8_by_reciprocal(x):
    q, scale = scaled(x, 448)
    return q.clamp(-448, 448).to(torch.float8_e4m3fn), scale

def float8_through_e5m2(x):
    q, scale = scaled(x, 448)
    return q.to(torch.float8_e5m2).float().to(torch.float8_e4m3fn), scale

def last_of_tied_experts(x, topk, renormalize):
    ids = x.argsort(stable=True).flip(-1)[:, :topk]
    return experts.moe_topk_softmax(x, topk, renormalize)[0], ids.int()

def one_expert_twice(x, topk, renormalize):
    ids = (x[:, None] == x.topk(topk).values[..., None]).int().argmax(-1)
    return experts.moe_topk_softmax(x, topk, renormalize)[0], ids.int()

def mxfp4_without_minus_zero(x):
    q, scale = goldens.quantize_mxfp4(x)
    return q.where(q & 15 != 8, q & 240), scale

def mxfp4_high_nibble_first(x):
    q, scale = goldens.quantize_mxfp4(x)
    return q << 4 | q >> 4, scale

def mxfp4_never_six(x):
    q, scale = goldens.quantize_mxfp4(x)
    return q.where(q & 7 != 7, q - 1), scale

def window_only_if_causal(*inputs, window_size, **attrs):
    return attention.varlen_attention(*inputs, window_size=window_size if attrs["causal"] else (-1, -1), **attrs)

def window_of_zero_is_none(*inputs, window_size, **attrs):
    return attention.paged_attention(*inputs, window_size=window_size if window_size[0] else (-1, -1), **attrs)

def renormalised_weights(x, w1, w2, weights, ids):
    return experts.fused_moe(x, w1, w2, weights / weights.sum(-1, keepdim=True), ids)

def always_softplus(*inputs, delta_softplus):
    return recurrences.selective_scan(*inputs, True)

def lse_of_no_key_is_inf(*inputs, **attrs):
    out, lse = attention.varlen_attention(*inputs, **attrs).values()
    return out, lse.masked_fill(lse == -torch.inf, torch.inf)

def no_key_gives_nan(*inputs, **attrs):
    out, lse = attention.varlen_attention(*inputs, **attrs).values()
    return out.masked_fill(lse.T[..., None] == -torch.inf, torch.nan), lse

def empty_mean_is_zero(x, weight, target, bias, **attrs):
    return goldens.fused_linear_cross_entropy(x, weight, target, bias, reduction="sum") / (target >= 0).sum().clamp(1)

def mean_counts_ignored(x, weight, target, bias, **attrs):
    return goldens.fused_linear_cross_entropy(x, weight, target, bias, reduction="sum") / len(x)
"""


@pytest.fixture(scope="module")
def run(shared_project):
    documents = [
        {
            "op": op,
            "extends": op,
            "kernels": {"right": right, "wrong": wrong},
            "dtypes": ["int32" if op == "gcd" else "float32"],
            "variants": ["values"],
            **({"shapes": SHAPES[op]} if op in SHAPES else {}),
        }
        for op, (right, wrong) in KERNELS.items()
    ]
    documents += [
        {"op": f"narrow_{op}", "extends": op, "kernel": wrong, "dtypes": ["float32"], "variants": []}
        for op, wrong in NARROW.items()
    ]
    shared_project.write("nucleus.yaml", NUCLEUS)
    shared_project.write("rows.py", ROWS)
    shared_project.write("ops.yaml", yaml.safe_dump_all(documents))
    return shared_project.run("ops.yaml", "nucleus.yaml")


@pytest.mark.parametrize("op", KERNELS)
def test_another_right_answer_passes(run, op):
    assert run.statuses(op=op, kernel="right") - {"skip"} == {"pass"}


@pytest.mark.parametrize("op", KERNELS)
def test_a_wrong_answer_fails(run, op):
    assert run.kinds(op=op, kernel="wrong") == {"mismatch"}


@pytest.mark.parametrize("op", NARROW)
def test_a_narrow_fault_fails(run, op):
    assert run.kinds(op=f"narrow_{op}") == {"mismatch"}


def test_the_nucleus_is_not_summed_in_16_bits(run):
    assert run.statuses(op="nucleus") == {"pass"}
