"""torch's function for each of gems.py. On the CPU they stand in for those too."""

from functools import partial

import torch
import torch.nn.functional as F

abs, neg, exp, sin, tanh = torch.abs, torch.neg, torch.exp, torch.sin, torch.tanh
sigmoid, silu, gelu, relu = torch.sigmoid, F.silu, F.gelu, F.relu
log, rsqrt, reciprocal = torch.log, torch.rsqrt, torch.reciprocal
add, sub, mul, div = torch.add, torch.sub, torch.mul, torch.div
maximum, minimum = torch.maximum, torch.minimum
triu, tril, bmm, addmm = torch.triu, torch.tril, torch.bmm, torch.addmm
clamp = partial(torch.clamp, min=-0.5, max=0.5)
sum, mean = partial(torch.sum, dim=1), partial(torch.mean, dim=1)
amax, norm = partial(torch.amax, dim=1), partial(torch.linalg.vector_norm, dim=1)
cumsum = partial(torch.cumsum, dim=1)
softmax, log_softmax = partial(torch.softmax, dim=1), partial(torch.log_softmax, dim=1)


def silu_and_mul(x, y):
    return F.silu(x) * y


def layer_norm(x, weight, bias):
    return F.layer_norm(x, x.shape[1:], weight, bias, eps=1e-5)


def rms_norm(x, weight):
    return F.rms_norm(x, x.shape[1:], weight, eps=1e-5)
