import math

import torch


def ok_expm1(x):
    t = torch.expm1(-2 * x.float().abs())
    return torch.copysign(-t / (t + 2), x.float()).to(x.dtype)


def ok_series_then_exp2(x):
    """A polynomial near zero and the exponential elsewhere, as GPU maths libraries do."""
    wide = x.float()
    square, series = wide * wide, 0.0
    for term in (-929569 / 638512875, 21844 / 6081075, -1382 / 155925, 62 / 2835, -17 / 315, 2 / 15, -1 / 3):
        series = (series + term) * square
    far = 1 - 2 * torch.reciprocal(torch.exp2(wide.abs() * (2 * math.log2(math.e))) + 1)
    return torch.where(wide.abs() < 0.55, wide + wide * series, torch.copysign(far, wide)).to(x.dtype)


def bug_from_sigmoid(x):
    """Cancels near zero: 1e-8 gives 0."""
    return (2 * torch.sigmoid(2 * x.float()) - 1).to(x.dtype)


def bug_saturates_early(x):
    """Gives 1 from 5 on, where float32 still has 0.99991."""
    wide = x.float()
    return torch.where(wide.abs() > 5, wide.sign(), wide.tanh()).to(x.dtype)
