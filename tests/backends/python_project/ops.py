import numpy as np
import torch


def scale(x, factor, BLOCK=None):
    assert BLOCK in (None, 8)
    return x * factor


def scale_into(x, out, by, *, BLOCK):
    torch.mul(x, by, out=out)


def fixed(x):
    return x * 2


def needs_more(x, y, factor):
    return x * y


class Scale(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x * 3


def total(x):
    return float(x.double().sum())


def numpy_scale(x, factor):
    return x * factor


def numpy_into(x, out, factor):
    np.multiply(x, factor, out=out)


def numpy_reversed_twice(x, factor):
    return (x[::-1] * factor)[::-1]


def numpy_in_place(x, factor):
    x *= factor
    return x


def numpy_ignores_strides(x, factor):
    return x.ravel("K").reshape(x.shape) * factor


class Norm(torch.nn.Module):
    def __init__(self, n, eps, use_weight=True):
        super().__init__()
        self.weight, self.bias = torch.nn.Parameter(torch.ones(n)), torch.nn.Parameter(torch.zeros(n))
        self.eps, self.use_weight = eps, use_weight

    def forward(self, x):
        weight = self.weight if self.use_weight else None
        return torch.nn.functional.layer_norm(x, x.shape[-1:], weight, self.bias, self.eps)


class Linear(torch.nn.Module):
    def __init__(self, n, m, learn_bias=True):
        super().__init__()
        self.weight, self.bias = torch.nn.Parameter(torch.randn(m, n)), torch.nn.Parameter(torch.randn(m))
        self.learn_bias = learn_bias

    def forward(self, x):
        return x @ self.weight.T + (self.bias if self.learn_bias else self.bias.detach())


class Renamed(torch.nn.Module):
    def __init__(self, n, m):
        super().__init__()
        self.layer = torch.nn.Linear(n, m)

    def forward(self, x):
        return self.layer(x)


def graph_break(x, factor):
    torch._dynamo.graph_break()
    return x * factor


def only_when_compiled(x, factor):
    return x * factor if torch.compiler.is_compiling() else x


def only_when_traced(x, factor):
    return x * factor if torch.jit.is_tracing() else x


class Rotate(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("turn", torch.tensor(1j), persistent=False)

    def forward(self, x):
        return torch.view_as_real(torch.complex(x[:, 0], x[:, 1]) * self.turn)
