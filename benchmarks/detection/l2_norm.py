import torch


def _differentiable(forward, backward):
    class Norm(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, eps):
            wide, inverse = forward(x.float(), eps)
            y = wide.to(x.dtype)
            ctx.save_for_backward(x, y, inverse)
            return y

        @staticmethod
        def backward(ctx, grad):
            x, y, inverse = ctx.saved_tensors
            return backward(grad.float(), x.float(), y.float(), inverse).to(x.dtype), None

    return lambda x, eps: Norm.apply(x, eps)


def _dot(a, b):
    return (a * b).sum(-1, keepdim=True)


def _reciprocal_root(x, eps):
    inverse = 1 / torch.sqrt(_dot(x, x) + eps)
    return x * inverse, inverse


def _sequential(x, eps):
    norm = sum(x.square().unbind(-1), x.new_full((len(x),), eps)).sqrt()[:, None]
    return x / norm, norm.reciprocal()


def _guarded(x, eps):
    y, inverse = _reciprocal_root(x, eps)
    return torch.where(inverse > 0, y, 0.0), inverse


def _from_input(grad, x, y, inverse):
    unit = x * inverse
    return (grad - unit * _dot(grad, unit)) * inverse


def _from_output(grad, x, y, inverse):
    return grad * inverse - _dot(grad, y) * y * inverse


def _without_eps(grad, x, y, inverse):
    return (grad - x * _dot(grad, x) / _dot(x, x).clamp(min=1e-30)) * inverse


ok_sequential_sum = _differentiable(_sequential, _from_input)

# The backward reloads the stored output, in the input's dtype.
ok_backward_from_output = _differentiable(_reciprocal_root, _from_output)

# A guard meant for empty rows turns a row with a NaN into zeros.
bug_guard_loses_nan = _differentiable(_guarded, _from_input)

# The backward's projection divides by the sum of squares without eps.
bug_gradient_without_eps = _differentiable(_reciprocal_root, _without_eps)
