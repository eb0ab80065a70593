import math
from functools import reduce

import torch
import torch.nn.functional as F


def _taps(x, fill=-math.inf):
    windows = F.pad(x, (1, 1, 1, 1), value=fill).unfold(2, 3, 2).unfold(3, 3, 2)
    return windows.flatten(-2).unbind(-1)


def ok_nine_taps(x):
    return reduce(torch.maximum, _taps(x))


def ok_rows_then_columns(x):
    padded = F.pad(x, (1, 1, 1, 1), value=-math.inf)
    return padded.unfold(3, 3, 2).amax(-1).unfold(2, 3, 2).amax(-1)


def bug_starts_at_lowest_finite(x):
    """A window that holds only -inf gives the dtype's lowest number."""
    return ok_nine_taps(x).clamp(min=torch.finfo(x.dtype).min)


def bug_comparison_drops_nan(x):
    """`if (v > best)` never takes a NaN."""
    taps = _taps(x)
    return reduce(lambda best, tap: torch.where(tap > best, tap, best), taps, torch.full_like(taps[0], -math.inf))


def bug_dense_means_nchw(x):
    """Skips the copy for any dense tensor, and then reads channels-last memory as NCHW."""
    if x.is_contiguous(memory_format=torch.channels_last):
        x = x.permute(0, 2, 3, 1).reshape(x.shape)
    return ok_nine_taps(x)
