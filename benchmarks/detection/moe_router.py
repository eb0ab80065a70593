import math

import torch


def golden(logits, k):
    weights, experts = logits.float().softmax(-1).topk(k)
    return weights / weights.sum(-1, keepdim=True), experts


def ok_softmax_of_chosen(logits, k):
    """The full softmax's denominator cancels, so it is never computed. A tie goes to the last expert."""
    chosen, experts = (part.flip(-1)[:, :k].contiguous() for part in logits.float().sort(dim=-1, stable=True))
    weights = torch.exp2((chosen - chosen[:, :1]) * math.log2(math.e))
    return weights * weights.sum(-1, keepdim=True).reciprocal(), experts


def ok_repeated_argmax(logits, k):
    left = torch.exp(logits.float() - logits.float().amax(-1, keepdim=True))
    left = left * left.sum(-1, keepdim=True).reciprocal()
    weights, experts, total = [], [], 0
    for _ in range(k):
        weight, expert = left.max(-1, keepdim=True)
        left, total = left.scatter(-1, expert, -1.0), total + weight
        weights.append(weight)
        experts.append(expert)
    return torch.cat(weights, -1) / total, torch.cat(experts, -1)


def bug_probabilities_in_input_dtype(logits, k):
    """The float32 weights are made from a softmax that was stored in the input's dtype."""
    experts = logits.topk(k).indices
    weights = logits.float().softmax(-1).to(logits.dtype).float().gather(-1, experts)
    return weights / weights.sum(-1, keepdim=True), experts


def bug_eps_in_renormalisation(logits, k):
    """Adds 1e-5 to a sum that cannot be zero, so the weights fall short of 1."""
    weights, experts = logits.float().softmax(-1).topk(k)
    return weights / (weights.sum(-1, keepdim=True) + 1e-5), experts
