import torch


def sequential_sum(x):
    return torch.from_numpy(x.float().numpy().cumsum(-1, dtype="float32")[..., -1]).to(x.dtype)


def narrow_sum(x):
    return sum(x.unbind(-1))


def truncated(t):
    return (t.view(torch.int32) & -65536).view(torch.float32).bfloat16()


def truncating_exp(x):
    return truncated(x.float().exp())


def tfloat32_matmul(a, b):
    a, b = (((t.view(torch.int32) + 4096) & -8192).view(torch.float32) for t in (a, b))
    return a @ b


def welford(x):
    mean = squares = torch.zeros(len(x))
    for count, column in enumerate(x.unbind(-1), 1):
        step = column - mean
        mean = mean + step / count
        squares = squares + step * (column - mean)
    return squares / x.size(-1)


class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, slope, dense):
        ctx.save_for_backward(x)
        ctx.slope, ctx.dense = slope, dense
        return x * x

    @staticmethod
    def backward(ctx, upstream):
        if ctx.dense and not upstream.is_contiguous() and upstream.t().is_contiguous():
            upstream = upstream.t().reshape(upstream.shape)
        return ctx.slope * ctx.saved_tensors[0] * upstream, None, None
