import torch


def _peak(x):
    return x.float().abs().amax(-1, keepdim=True).clamp(min=1e-6)


def golden(x):
    scale = _peak(x) / 127
    return torch.round(x.float() / scale).to(torch.int8), scale[..., 0]


def ok_reciprocal_of_scale(x):
    """A quotient within float32's rounding of a half may go to either side."""
    scale = _peak(x) * (1 / 127)
    return torch.round(x.float() * scale.reciprocal()).to(torch.int8), scale[..., 0]


def ok_multiplier_first(x):
    """Multiplies by 127 / peak, rounds by adding 1.5 * 2^23, and stores the multiplier's reciprocal."""
    multiplier = 127 / _peak(x)
    return ((x.float() * multiplier + 12582912.0) - 12582912.0).to(torch.int8), multiplier.reciprocal()[..., 0]


def bug_quotient_in_input_dtype(x):
    """Rounds twice: first to 16 bits, which moves values that are near a half onto it."""
    scale = _peak(x) / 127
    return torch.round((x.float() / scale).to(x.dtype)).to(torch.int8), scale[..., 0]


def bug_adds_half_and_truncates(x):
    """Negative values come out one step too high."""
    scale = _peak(x) / 127
    return (x.float() / scale + 0.5).to(torch.int8), scale[..., 0]
