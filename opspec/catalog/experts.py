"""Goldens of a mixture of experts."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor

from opspec.catalog.goldens import sequences, wide


def moe_topk_softmax(gating_output: Tensor, topk: int, renormalize: bool) -> tuple[Tensor, Tensor]:
    weights, ids = wide(gating_output).softmax(-1).topk(topk)
    return weights / weights.sum(-1, keepdim=True) if renormalize else weights, ids.int()


def fused_moe(hidden_states: Tensor, w1: Tensor, w2: Tensor, topk_weights: Tensor, topk_ids: Tensor) -> Tensor:
    """Each product is in the dtype of the inputs, as kernels store it."""
    results = hidden_states.new_zeros(*topk_ids.shape, w2.size(1))
    for expert in range(len(w1)):
        tokens, places = torch.where(topk_ids == expert)
        gate, up = F.linear(hidden_states[tokens], w1[expert]).chunk(2, -1)
        results[tokens, places] = F.linear(F.silu(gate) * up, w2[expert])
    return (wide(results) * topk_weights[..., None]).sum(1).to(hidden_states.dtype)


def grouped_mm(mat_a: Tensor, mat_b: Tensor, offs: Tensor) -> Tensor:
    groups = zip(sequences(F.pad(offs, (1, 0))), mat_b, strict=True)
    return torch.cat([mat_a[rows] @ matrix for rows, matrix in groups])
