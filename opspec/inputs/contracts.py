"""What a spec promises of an input's values beyond their domain, and the garbage that it warns of."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from opspec.spec.op import Input
from opspec.tensors import bits, computable, limits

LARGE = 1000.0  # finite garbage: plain to see in any sum, yet its products stay far from overflow
NUMBERS = (2.0**-20, 2.0**10)  # the magnitudes that a variant gives a Python float


def _normalized(t: Tensor, norm: str) -> Tensor:
    rows = t.double().abs() if norm == "sum" else t.double()
    largest = rows.abs().amax(-1, keepdim=True)
    rows = (rows / largest).where(largest > 0, 1)  # a row of zeros has no direction
    total = rows.sum(-1, keepdim=True) if norm == "sum" else rows.square().sum(-1, keepdim=True).sqrt()
    return (rows / total).to(t.dtype)


def under_contract(t: Tensor, spec: Input) -> Tensor:
    if spec.normalize and t.numel():
        t = _normalized(t, spec.normalize)
    return computable(t).sort().values.to(t.dtype) if spec.sorted else t


def is_moderate(t: Tensor) -> Tensor:
    """The oracle follows overflow and underflow from tensors only, so a Python float must not cause them."""
    return (t == 0) | ((t.abs() >= NUMBERS[0]) & (t.abs() <= NUMBERS[1]))


def fill_with_garbage(t: Tensor, mask: Tensor, finite: bool, generator: torch.Generator) -> None:
    """A maximum or a comparison may swallow a NaN, so numbers of both signs lie among them."""
    if t.dtype.is_floating_point or t.dtype.is_complex:
        least, most = limits(t.dtype.to_real())
        kinds = [min(LARGE, most), max(-LARGE, least), *([] if finite else [math.nan] * 2)]
    else:
        kinds = [limit for limit in limits(t.dtype) if limit]
    pool = bits(torch.tensor(kinds).to(t.dtype)).to(t.device)
    mask = mask.to(t.device).expand(t.shape)
    picked = torch.randint(len(kinds), (int(mask.sum()),), generator=generator)
    bits(t)[mask] = pool[picked.to(t.device)]
