import torch


def _grouped(x, groups):
    """As [batch, group, channel, pixel]."""
    return x.float().reshape(len(x), groups, x.size(1) // groups, x.size(2) * x.size(3))


def _by_channel(values, wide):
    return values.float().reshape(*wide.shape[1:3], 1)


def _normalised(x, wide, mean, variance, weight, bias, eps):
    out = (wide - mean) * torch.rsqrt(variance + eps) * _by_channel(weight, wide) + _by_channel(bias, wide)
    return out.reshape(x.shape).to(x.dtype)


def ok_two_passes(x, weight, bias, groups, eps):
    wide = _grouped(x, groups)
    mean = wide.mean((2, 3), keepdim=True)
    return _normalised(x, wide, mean, (wide - mean).square().mean((2, 3), keepdim=True), weight, bias, eps)


def ok_merged_moments_folded(x, weight, bias, groups, eps):
    """Merges each channel's mean and variance, then applies one scale and one shift, as torch's own kernel does."""
    wide = _grouped(x, groups)
    means = wide.mean(3, keepdim=True)
    mean = means.mean(2, keepdim=True)
    variance = ((wide - means).square().mean(3, keepdim=True) + (means - mean).square()).mean(2, keepdim=True)
    scale = _by_channel(weight, wide) / torch.sqrt(variance + eps)
    return (wide * scale + (_by_channel(bias, wide) - mean * scale)).reshape(x.shape).to(x.dtype)


def bug_mean_of_squares(x, weight, bias, groups, eps):
    """E[x^2] - E[x]^2 cancels when the mean is large."""
    wide = _grouped(x, groups)
    mean = wide.mean((2, 3), keepdim=True)
    variance = (wide.square().mean((2, 3), keepdim=True) - mean * mean).clamp(min=0)
    return _normalised(x, wide, mean, variance, weight, bias, eps)


def bug_mean_saved_in_input_dtype(x, weight, bias, groups, eps):
    """The second kernel reloads the mean from a buffer of the input's dtype."""
    wide = _grouped(x, groups)
    mean = wide.mean((2, 3), keepdim=True)
    variance = (wide - mean).square().mean((2, 3), keepdim=True)
    return _normalised(x, wide, mean.to(x.dtype).float(), variance, weight, bias, eps)
