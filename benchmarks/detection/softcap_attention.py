import math

import torch

SCALE = 32**-0.5


def golden(q, k, v, cap):
    scores = cap * torch.tanh(q.float() @ k.float().T * SCALE / cap)
    return (scores.softmax(-1) @ v.float()).to(q.dtype), scores.logsumexp(-1)


def _online(q, k, v, cap, tanh):
    peak = torch.full((len(q), 1), -math.inf, device=q.device)
    total, out = torch.zeros_like(peak), torch.zeros(q.shape, device=q.device)
    for keys, values in zip(k.split(64), v.split(64), strict=True):
        scores = tanh(q.float() @ keys.float().T * (SCALE / cap)) * (cap * math.log2(math.e))
        higher = torch.maximum(peak, scores.amax(-1, keepdim=True))
        weights, kept = torch.exp2(scores - higher), torch.exp2(peak - higher)
        total = total * kept + weights.sum(-1, keepdim=True)
        out = out * kept + weights.to(q.dtype).float() @ values.float()
        peak = higher
    return (out * total.reciprocal()).to(q.dtype), ((peak + total.log2()) * math.log(2))[:, 0]


def ok_online_exp2(q, k, v, cap):
    """A running maximum in base 2, with the weights rounded to 16 bits for the second matmul."""
    return _online(q, k, v, cap, torch.tanh)


def ok_split_keys(q, k, v, cap):
    """Each split of the keys gives a float32 result and its log-sum-exp, and a second pass merges them."""
    outs, lses = [], []
    for keys, values in zip(k.split(48), v.split(48), strict=True):
        scores = torch.tanh(q.float() @ keys.float().T * SCALE * (1 / cap)) * cap
        peak = scores.amax(-1, keepdim=True)
        weights = torch.exp(scores - peak)
        total = weights.sum(-1, keepdim=True)
        outs.append(weights.to(q.dtype).float() @ values.float() / total)
        lses.append(peak + total.log())
    lses = torch.stack(lses)
    lse = lses.logsumexp(0)
    return (torch.stack(outs) * torch.exp(lses - lse)).sum(0).to(q.dtype), lse[:, 0]


def bug_lse_through_input_dtype(q, k, v, cap):
    """The float32 log-sum-exp is staged in a 16-bit buffer."""
    out, lse = _online(q, k, v, cap, torch.tanh)
    return out, lse.to(q.dtype).float()


def bug_tanh_overflows(q, k, v, cap):
    """inf / inf for a score above 44 times the cap."""
    return _online(q, k, v, cap, lambda x: torch.expm1(2 * x) / (torch.exp(2 * x) + 1))
