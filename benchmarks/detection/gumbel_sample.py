import math

import torch


def golden(logits, uniform, temperature):
    scaled = logits.float() / temperature
    token = (scaled - torch.log(-torch.log(uniform))).argmax(-1)
    return token, _picked(scaled.log_softmax(-1), token)


def _picked(rows, token):
    return rows.gather(-1, token[:, None])[:, 0]


def _race(scaled, uniform):
    shifted = scaled - scaled.amax(-1, keepdim=True)
    weights = shifted.exp()
    token = (weights / -torch.log(uniform)).argmax(-1)
    return token, _picked(shifted, token) - weights.sum(-1).log()


def ok_exponential_race(logits, uniform, temperature):
    """The largest weight over an exponential draw, which is the same token."""
    return _race(logits.float() / temperature, uniform)


def ok_blocks_in_base_2(logits, uniform, temperature):
    """Each block offers its best token and its log-sum-exp."""
    scaled = logits.float() * (math.log2(math.e) / temperature)
    best = [block.max(-1) for block in (scaled - torch.log2(-torch.log2(uniform))).split(128, -1)]
    places = torch.stack([found.indices + 128 * i for i, found in enumerate(best)], -1)
    token = _picked(places, torch.stack([found.values for found in best], -1).argmax(-1))
    shifted = scaled - scaled.amax(-1, keepdim=True)
    total = sum(block.exp2().sum(-1) for block in shifted.split(128, -1))
    return token, (_picked(shifted, token) - total.log2()) * math.log(2)


def bug_noise_in_float16(logits, uniform, temperature):
    """Draws near 1, which decide the winner, lose most of their digits."""
    return _race(logits.float() / temperature, uniform.half().float().clamp(max=1 - 2**-11))


def bug_temperature_in_input_dtype(logits, uniform, temperature):
    """Divides before widening, so the float32 log-probability carries a 16-bit error."""
    return _race((logits / temperature).float(), uniform)
