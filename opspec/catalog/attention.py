"""Goldens of attention over packed sequences and paged caches. Tensors are [token, head, feature].

A result that is a dict lets a spec leave out the log-sum-exp, for a kernel that gives none.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from opspec.catalog.goldens import sequences, wide


def _attend(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    softmax_scale: float,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
) -> tuple[Tensor, Tensor]:
    """One sequence, whose last query stands at its last key. A query that sees no key gives zeros."""
    k, v = (wide(t).repeat_interleave(q.size(1) // t.size(1), 1).transpose(0, 1) for t in (k, v))
    scores = wide(q).transpose(0, 1) @ k.mT * softmax_scale
    if softcap:
        scores = torch.tanh(scores / softcap) * softcap
    queries, keys = scores.shape[1:]
    ahead = torch.arange(keys, device=q.device) - torch.arange(keys - queries, keys, device=q.device)[:, None]
    left, right = (math.inf if size < 0 else size for size in window_size)
    hidden = (ahead < -left) | (ahead > (0 if causal else right))
    scores = scores.masked_fill(hidden, -math.inf)
    blind = hidden.all(-1, keepdim=True)
    weights = scores.masked_fill(blind, 0).softmax(-1).masked_fill(blind, 0)
    # FlashAttention's backward takes no gradient for the log-sum-exp.
    return (weights @ v).transpose(0, 1).to(q.dtype), scores.detach().logsumexp(-1)


def _cached(cache: Tensor, block_table: Tensor, seq_lens: Tensor) -> list[Tensor]:
    """The tokens of each sequence."""
    rows = zip(block_table, seq_lens.tolist(), strict=True)
    return [cache[pages[: math.ceil(length / cache.size(1))]].flatten(0, 1)[:length] for pages, length in rows]


def varlen_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    **attrs: Any,
) -> dict[str, Tensor]:
    spans = zip(sequences(cu_seqlens_q), sequences(cu_seqlens_k), strict=True)
    outs, lses = zip(*(_attend(q[queries], k[keys], v[keys], **attrs) for queries, keys in spans), strict=True)
    return {"out": torch.cat(outs), "lse": torch.cat(lses, 1)}


def paged_varlen_attention(
    query: Tensor,
    key_cache: Tensor,
    value_cache: Tensor,
    block_table: Tensor,
    seq_lens: Tensor,
    cu_seqlens_q: Tensor,
    scale: float,
    **attrs: Any,
) -> Tensor:
    keys, values = (_cached(cache, block_table, seq_lens) for cache in (key_cache, value_cache))
    each = zip(sequences(cu_seqlens_q), keys, values, strict=True)
    return torch.cat([_attend(query[tokens], k, v, scale, **attrs)[0] for tokens, k, v in each])


def paged_attention(
    query: Tensor, key_cache: Tensor, value_cache: Tensor, block_table: Tensor, seq_lens: Tensor, **attrs: Any
) -> Tensor:
    one_each = torch.arange(len(query) + 1)
    return paged_varlen_attention(query, key_cache, value_cache, block_table, seq_lens, one_each, **attrs)


def mla_decode(
    q: Tensor, k_cache: Tensor, block_table: Tensor, cache_seqlens: Tensor, head_dim_v: int, **attrs: Any
) -> dict[str, Tensor]:
    each = zip(q, _cached(k_cache, block_table, cache_seqlens), strict=True)
    outs, lses = zip(*(_attend(query, k, k[..., :head_dim_v], **attrs) for query, k in each), strict=True)
    return {"out": torch.stack(outs), "lse": torch.stack(lses)}


def merge_attention_states(
    prefix_output: Tensor, prefix_lse: Tensor, suffix_output: Tensor, suffix_lse: Tensor
) -> dict[str, Tensor]:
    lses = torch.stack([prefix_lse, suffix_lse])
    prefix_weight, suffix_weight = lses.softmax(0).mT[..., None]
    out = wide(prefix_output) * prefix_weight + wide(suffix_output) * suffix_weight
    return {"out": out.to(prefix_output.dtype), "lse": lses.logsumexp(0)}


def reshape_and_cache(key: Tensor, value: Tensor, key_cache: Tensor, value_cache: Tensor, slot_mapping: Tensor) -> None:
    kept = slot_mapping >= 0
    slots, page = slot_mapping[kept], key_cache.size(1)
    key_cache[slots // page, slots % page] = key[kept]
    value_cache[slots // page, slots % page] = value[kept]
