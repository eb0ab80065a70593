"""The kernels of `library`: FlagGems' own wrappers, with their further arguments bound."""

from functools import partial

import flag_gems

abs, neg, exp, sin, tanh = flag_gems.abs, flag_gems.neg, flag_gems.exp, flag_gems.sin, flag_gems.tanh
sigmoid, silu, gelu, relu = flag_gems.sigmoid, flag_gems.silu, flag_gems.gelu, flag_gems.relu
log, rsqrt, reciprocal = flag_gems.log, flag_gems.rsqrt, flag_gems.reciprocal
add, sub, mul, div = flag_gems.add, flag_gems.sub, flag_gems.mul, flag_gems.true_divide
maximum, minimum, silu_and_mul = flag_gems.maximum, flag_gems.minimum, flag_gems.silu_and_mul
triu, tril, bmm, addmm = flag_gems.triu, flag_gems.tril, flag_gems.bmm, flag_gems.addmm
clamp = partial(flag_gems.clamp, mini=-0.5, maxi=0.5)
sum, mean = partial(flag_gems.sum_dim, dim=[1]), partial(flag_gems.mean_dim, dim=[1])
amax, norm = partial(flag_gems.amax, dim=[1]), partial(flag_gems.vector_norm, dim=[1])
cumsum = partial(flag_gems.cumsum, dim=1)
softmax, log_softmax = partial(flag_gems.softmax, dim=1), partial(flag_gems.log_softmax, dim=1)


def layer_norm(x, weight, bias):
    return flag_gems.layer_norm(x, x.shape[1:], weight, bias, eps=1e-5)[0]


def rms_norm(x, weight):
    return flag_gems.rms_norm(x, x.shape[1:], weight, eps=1e-5)
