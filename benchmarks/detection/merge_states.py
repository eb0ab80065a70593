import math

import torch


def golden(a, lse_a, b, lse_b):
    lse = torch.logaddexp(lse_a, lse_b)
    out = a.float() * torch.exp(lse_a - lse)[..., None] + b.float() * torch.exp(lse_b - lse)[..., None]
    return out.to(a.dtype), lse


def _mixed(a, share_a, b, share_b):
    return (a.float() * share_a[..., None] + b.float() * share_b[..., None]).to(a.dtype)


def ok_shifted_exp2(a, lse_a, b, lse_b):
    peak = torch.maximum(lse_a, lse_b)
    weight_a, weight_b = (torch.exp2((lse - peak) * math.log2(math.e)) for lse in (lse_a, lse_b))
    total = weight_a + weight_b
    inverse = total.reciprocal()
    return _mixed(a, weight_a * inverse, b, weight_b * inverse), peak + total.log2() * math.log(2)


def ok_sigmoid_of_gap(a, lse_a, b, lse_b):
    gap = lse_a - lse_b
    return _mixed(a, gap.sigmoid(), b, (-gap).sigmoid()), torch.maximum(lse_a, lse_b) + (-gap.abs()).exp().log1p()


def bug_skips_small_side(a, lse_a, b, lse_b):
    """Leaves a side out of the log-sum-exp when it is more than 8 below the other."""
    out, lse = ok_sigmoid_of_gap(a, lse_a, b, lse_b)
    return out, torch.where((lse_a - lse_b).abs() > 8, torch.maximum(lse_a, lse_b), lse)


def bug_shares_from_narrow_lse(a, lse_a, b, lse_b):
    """The shares come from 16-bit copies of the log-sum-exps, whose error grows with their size."""
    gap = lse_a.to(a.dtype).float() - lse_b.to(a.dtype).float()
    return _mixed(a, gap.sigmoid(), b, (-gap).sigmoid()), torch.logaddexp(lse_a, lse_b)
