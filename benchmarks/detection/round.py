import torch


def ok_floor_and_parity(x):
    size = x.abs()
    low = size.floor()
    up = (size - low > 0.5) | ((size - low == 0.5) & (low % 2 == 1))
    return torch.copysign(low + up, x)


def bug_ties_away(x):
    """C's roundf: 2.5 gives 3."""
    size = x.abs()
    return torch.copysign(size.floor() + (size - size.floor() >= 0.5), x)


def bug_through_int32(x):
    """Converts to int32 and back, which saturates past 2^31."""
    return torch.where(x.isfinite(), x.round().clamp(-(2.0**31), 2.0**31), x)
