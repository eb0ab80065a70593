"""Ways to double a matrix, through tensors that the kernel allocates itself."""

import copy
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch
from torch.fx.experimental.proxy_tensor import make_fx


def plain(x):
    return torch.empty_like(x).copy_(x) + torch.empty(x.shape, device=x.device).copy_(x) + x.new_empty(1).zero_()


def in_two_graphs(x):
    out = torch.empty_like(x).copy_(x)
    torch._dynamo.graph_break()
    return out + torch.empty_like(x).copy_(x)


@cache
def _compiled(function, **options):
    return torch.compile(function, backend="aot_eager", **options)


def compiles(x):
    return _compiled(plain, fullgraph=True)(x)


def compiles_in_parts(x):
    with torch._dynamo.config.patch(error_on_recompile=True):
        _compiled(in_two_graphs)(x)
        return _compiled(in_two_graphs)(x)


def scripts(x):
    return torch.jit.script(plain)(x)


def _into_new(x):
    return torch.empty_like(x).copy_(x * 2)


def traces(x):
    traced = torch.jit.trace(_into_new, torch.zeros_like(x), check_trace=False)
    return [traced(x), traced(x + 1)][0]


def records(x):
    recorded = make_fx(_into_new)(x)
    return [recorded(x), recorded(x + 1)][0]


def maps(x):
    return torch.vmap(_into_new)(x)


def differentiates(x):
    return torch.func.grad(lambda t: (torch.empty_like(t).copy_(t) * t).sum())(x)


def infers(x):
    with torch.inference_mode():
        return plain(x)


def on_a_default_device(x):
    with torch.device("meta"):
        assert torch.empty(3).is_meta
    with x.device:
        return torch.empty(x.shape).copy_(x * 2)


@cache
def _custom(length):
    @torch.library.custom_op(f"doubling::first_{length}", mutates_args=())
    def op(x: torch.Tensor) -> torch.Tensor:
        out = torch.empty_like(x)
        out[:length] = x[:length] * 2
        return out

    op.register_fake(lambda x: torch.empty_like(x))
    return op


def custom_op(x, length=None):
    return _custom(length)(x)


def compiles_a_custom_op(x):
    return _compiled(_custom(None), fullgraph=True)(x)


def out_from_nothing(x):
    return torch.add(x, x, out=x.new_empty(0))


def out_grows(x):
    return torch.add(x, x, out=x.new_empty(1))


def grows(x):
    return torch.empty(3, device=x.device).resize_(x.shape).copy_(x * 2)


def shrinks(x):
    return x.new_empty(1000).resize_as_(x).copy_(x * 2)


def frees(x):
    work = torch.empty_like(x).copy_(x)
    out = work * 2
    work.untyped_storage().resize_(0)
    return out


def threads(x, length=None):
    def row(values):
        for _ in range(200):
            out = torch.empty_like(values)
        out[:length] = values[:length] * 2
        return out

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            return torch.stack(list(pool.map(row, x)))
    finally:
        sys.setswitchinterval(interval)


class Function(torch.autograd.Function):
    @staticmethod
    def forward(context, x, length):
        context.length = length
        return _into_new(x)

    @staticmethod
    def backward(context, upstream):
        gradient = torch.empty_like(upstream)
        gradient[: context.length] = upstream[: context.length] * 2
        return gradient, None


def function(x, length=None):
    return Function.apply(x, length)


class Scale(torch.nn.Module):
    def __init__(self, device):
        super().__init__()
        self.linear = torch.nn.Linear(1, 1, bias=False, device=device)
        self.weight = torch.nn.Parameter(torch.empty(1, device=device))
        torch.nn.init.ones_(self.linear.weight)
        torch.nn.init.constant_(self.weight, 2)

    def forward(self, x):
        return x * self.weight * self.linear.weight


def builds_a_module(x):
    return copy.deepcopy(Scale(x.device))(x)


@cache
def _workspace(device):
    return torch.empty(1, device=device)


def grows_a_workspace(x):
    work = _workspace(x.device)
    return work.resize_(work.numel() + x.numel())[: x.numel()].view_as(x).copy_(x) * 2


def in_a_cuda_graph(x):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = _into_new(x)
    with torch.cuda.graph(torch.cuda.CUDAGraph()):  # never replayed
        _into_new(x)
    graph.replay()
    return out.clone()
