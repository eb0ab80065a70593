import math

import torch


def ok_sort_takes_last_tie(x, k):
    values, indices = x.sort(dim=-1, stable=True)
    return values.flip(-1)[:, :k].contiguous(), indices.flip(-1)[:, :k].contiguous()


def _two_stages(x, k, kept):
    blocks = enumerate(x.split(128, -1))
    candidates = torch.cat([block.topk(min(kept, block.size(1))).indices + 128 * i for i, block in blocks], -1)
    values, best = x.gather(-1, candidates).topk(k)
    return values, candidates.gather(-1, best)


def ok_two_stages(x, k):
    return _two_stages(x, k, k)


def bug_blocks_keep_too_few(x, k):
    """In a long row each block offers only four candidates, which is wrong when the largest values lie together."""
    return _two_stages(x, k, 4 if x.size(1) > 256 else k)


def bug_taken_marked_with_minus_inf(x, k):
    """With fewer than k values above -inf, a place is picked twice."""
    left, picks = x.clone(), []
    for _ in range(k):
        picks.append(left.argmax(-1, keepdim=True))
        left.scatter_(-1, picks[-1], -math.inf)
    indices = torch.cat(picks, -1)
    return x.gather(-1, indices), indices


def bug_radix_key_of_negatives(x, k):
    """Orders floats by their bits as signed integers, which reverses the negative ones."""
    indices = x.float().contiguous().view(torch.int32).topk(k).indices
    return x.gather(-1, indices), indices
