"""Inputs that the catalog's ops need in a certain form. Each keeps the layout that the variant gave it."""

from __future__ import annotations

import torch
from torch import Tensor

IGNORE_INDEX = -100


def _into(tensor: Tensor, values: Tensor) -> Tensor:
    """An expanded tensor cannot be written to, so it stays expanded only if the values allow that."""
    if 0 not in tensor.stride():
        return tensor.copy_(values)
    return tensor if torch.allclose(tensor, values, rtol=0, atol=0, equal_nan=True) else values


def _about_one_in_each_row(x: Tensor, dim: int) -> Tensor:
    return torch.rand(x.shape) * (x.size(dim) if x.ndim else 1) < 1


def mostly_nonzero(x: Tensor, dim: int) -> Tensor:
    return _into(x, x.masked_fill(x == 0, 1).masked_fill(_about_one_in_each_row(x, dim), 0))


def mostly_zero(x: Tensor, dim: int) -> Tensor:
    return _into(x, x.masked_fill(~_about_one_in_each_row(x, dim), 0))


def no_minus_inf(x: Tensor) -> Tensor:
    return _into(x, x.clamp(min=torch.finfo(x.dtype).min))


def no_zero_rows(x: Tensor) -> Tensor:
    return _into(x, x.masked_fill(x.abs().amax(-1, keepdim=True) <= 1e-8, 1))


def ascending(sequence: Tensor) -> Tensor:
    return _into(sequence, sequence.sort().values)


def no_repeats(x: Tensor, dim: int, index: Tensor) -> Tensor:
    return _into(index, torch.rand(x.shape).argsort(dim).narrow(dim, 0, index.size(dim)))


def some_ignored(target: Tensor) -> Tensor:
    return _into(target, target.masked_fill(torch.arange(len(target)) % 5 == 3, IGNORE_INDEX))


def last_key_kept(attn_mask: Tensor) -> Tensor:
    keys = attn_mask.size(-1)
    return _into(attn_mask, attn_mask | (torch.arange(keys) == keys - 1))


def some_minus_inf(prefix_lse: Tensor) -> Tensor:
    every_fifth = (torch.arange(prefix_lse.numel()) % 5 == 3).view(prefix_lse.shape)
    return _into(prefix_lse, prefix_lse.masked_fill(every_fifth, -torch.inf))


def peaked(probs: Tensor) -> Tensor:
    return _into(probs, (3 * torch.randn(probs.shape)).softmax(-1).to(probs.dtype))
