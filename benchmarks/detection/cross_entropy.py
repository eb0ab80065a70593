import math

import torch


def _picked(rows, target):
    return rows.gather(1, target.clamp(min=0)[:, None])[:, 0]


def _kept(loss, logits, target):
    return torch.where(target == -1, 0.0, loss).to(logits.dtype)


def ok_shifted(logits, target):
    shifted = logits.float() - logits.float().amax(1, keepdim=True)
    return _kept(shifted.exp().sum(1).log() - _picked(shifted, target), logits, target)


def ok_online(logits, target):
    """One pass with a running maximum; the loss is logsumexp less the target's logit, as fused kernels have it."""
    wide = logits.float()
    peak, total = wide.new_full((len(wide),), -math.inf), wide.new_zeros(len(wide))
    for block in wide.split(512, 1):
        higher = torch.maximum(peak, block.amax(1))
        shift = torch.where(higher == -math.inf, 0.0, higher)
        total = total * torch.exp(peak - shift) + torch.exp(block - shift[:, None]).sum(1)
        peak = higher
    return _kept(peak + total.log() - _picked(wide, target), logits, target)


def bug_log_of_softmax(logits, target):
    """A very unlikely target's probability underflows, and the loss is inf."""
    return _kept(-_picked(logits.float().softmax(1), target).log(), logits, target)


def bug_ignores_by_product(logits, target):
    """Multiplies ignored rows by 0, which keeps their NaN and turns their inf into NaN."""
    return (-_picked(logits.float().log_softmax(1), target) * (target != -1)).to(logits.dtype)


def bug_shifts_in_place(logits, target):
    """`.float()` makes no copy of a float32 tensor, so the caller's logits are shifted."""
    shifted = logits.float().contiguous()
    shifted -= shifted.amax(1, keepdim=True)
    return _kept(shifted.exp().sum(1).log() - _picked(shifted, target), logits, target)
