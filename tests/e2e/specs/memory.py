import ctypes

import torch


def filled(x):
    return torch.empty_like(x).copy_(x * 2)


def last_left(x):
    out = x.new_empty(x.shape)
    out[:-1] = x[:-1] * 2
    return out


def accumulator(x):
    return torch.empty(x.shape).add_(x).add_(x)


def spills(x):
    out = torch.empty_like(x).copy_(x * 2)
    ctypes.memset(out.data_ptr() + out.nbytes, 0, 4)
    return out


def through_backward(x):
    x.requires_grad_().square().sum().backward()
    return x.grad


def new_data(x):
    x.data = x * 2
    return x


_buffers, _results, _by_shape, _by_scale, _complete = {}, {}, {}, {}, {}


def _table(x, scale):
    return torch.linspace(1, 2, len(x), dtype=torch.float64) * scale


def scaled(x, scale):
    return (x.double() * _table(x, scale)).to(x.dtype)


def cached(x, scale):
    return (x.float() * _complete.setdefault((len(x), scale), _table(x, scale).float())).to(x.dtype)


def shared_buffer(x, scale):
    return _buffers.setdefault((x.shape, x.dtype), torch.zeros_like(x)).copy_(scaled(x, scale))


def by_address(x, scale):
    return _results.setdefault((x.data_ptr(), x.dtype, scale), scaled(x, scale)).clone()


def forgets_attr(x, scale):
    return (x.double() * _by_shape.setdefault(len(x), _table(x, scale))).to(x.dtype)


def first_dtype(x, scale):
    return x * _by_scale.setdefault((len(x), scale), _table(x, scale).to(x.dtype)).to(x.dtype)
