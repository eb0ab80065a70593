import math

import torch


def _rows(x):
    return torch.atleast_1d(x).float()


def _peak(wide):
    return wide.amax(-1) if wide.size(-1) else wide.new_full(wide.shape[:-1], -math.inf)


def _finite(peak):
    return torch.where(peak.isinf(), 0.0, peak)


def ok_exp2(x):
    wide = _rows(x)
    shift = _finite(_peak(wide))
    total = torch.exp2((wide - shift[..., None]) * math.log2(math.e)).sum(-1)
    return (torch.log2(total) * math.log(2) + shift).to(x.dtype)


def ok_split(x):
    """Each block gives its own logsumexp, and a second pass joins them."""
    wide = _rows(x)
    result = wide.new_full(wide.shape[:-1], -math.inf)
    for block in wide.split(256, -1):
        shift = _finite(_peak(block))
        result = torch.logaddexp(result, torch.exp(block - shift[..., None]).sum(-1).log() + shift)
    return result.to(x.dtype)


def bug_peak_starts_at_zero(x):
    """Rows far below zero underflow to -inf."""
    wide = _rows(x)
    shift = _finite(_peak(wide).clamp(min=0))
    return (torch.exp(wide - shift[..., None]).sum(-1).log() + shift).to(x.dtype)


def bug_infinite_shift(x):
    """inf - inf: a row with +inf, or with nothing but -inf, gives NaN."""
    wide = _rows(x)
    shift = _peak(wide)
    return (torch.exp(wide - shift[..., None]).sum(-1).log() + shift).to(x.dtype)


def bug_tail_repeats_last(x):
    """Clamps the indices of the last vector instead of masking them, so the last value counts again."""
    wide = _rows(x)
    n = wide.size(-1)
    wide = wide[..., torch.arange(-(-n // 4) * 4, device=x.device).clamp(max=n - 1)]
    return torch.logsumexp(wide, -1).to(x.dtype)
