import math
from functools import cache

import torch


def _angles(length, pairs, base, device, dtype=torch.float64):
    steps = torch.arange(pairs, dtype=dtype, device=device) / pairs
    return torch.arange(length, dtype=dtype, device=device)[:, None] * base**-steps


def _rotate(x, cos, sin):
    a, b = x[..., : x.size(2) // 2], x[..., x.size(2) // 2 :]
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)


def golden(x, base):
    wide = torch.promote_types(x.dtype, torch.float32)
    angles = _angles(x.size(1), x.size(2) // 2, base, x.device, wide)
    return _rotate(x.to(wide), angles.cos(), angles.sin()).to(x.dtype)


@cache
def _table(length, pairs, base, device):
    angles = _angles(length, pairs, base, device)
    return angles.cos().float(), angles.sin().float()


def ok_cached_table(x, base):
    return _rotate(x.float(), *_table(x.size(1), x.size(2) // 2, base, x.device)).to(x.dtype)


def ok_angles_by_exp2(x, base):
    """No table: each thread makes its own float32 angle."""
    pairs = x.size(2) // 2
    frequency = torch.exp2(torch.arange(pairs, device=x.device) * (-math.log2(base) / max(pairs, 1)))
    angles = torch.arange(x.size(1), device=x.device)[:, None] * frequency
    return _rotate(x.float(), angles.cos(), angles.sin()).to(x.dtype)


_by_shape = {}


def bug_cache_forgets_base(x, base):
    """The table's key is the shape alone."""
    key = (x.size(1), x.size(2) // 2)
    table = _by_shape.setdefault(key, _table(*key, base, x.device))
    return _rotate(x.float(), *table).to(x.dtype)


_by_base = {}


def bug_cache_keeps_first_dtype(x, base):
    """The table is stored in the first caller's dtype, and float32 callers get it afterwards."""
    key = (x.size(1), x.size(2) // 2, base)
    cos, sin = _by_base.setdefault(key, [part.to(x.dtype) for part in _table(*key, x.device)])
    return _rotate(x.float(), cos.float(), sin.float()).to(x.dtype)


def bug_narrow_frequencies(x, base):
    """The frequencies were cast along with the model, so late positions turn too far."""
    frequency = _angles(2, x.size(2) // 2, base, x.device)[1].to(x.dtype).float()
    angles = torch.arange(x.size(1), device=x.device)[:, None] * frequency
    return _rotate(x.float(), angles.cos(), angles.sin()).to(x.dtype)
