import torch
import torch.nn.functional as F


def golden(x, target, alpha):
    """The sigmoid focal loss with gamma 2."""
    wide, t = x.float(), target.float()
    entropy = -(t * F.logsigmoid(wide) + (1 - t) * F.logsigmoid(-wide))
    p = torch.sigmoid(wide)
    hit = p * t + (1 - p) * (1 - t)
    return ((alpha * t + (1 - alpha) * (1 - t)) * (1 - hit) ** 2 * entropy).to(x.dtype)


def _differentiable(forward, backward):
    """Each maps the logit of the right class to its probability, that of the wrong class, and the cross entropy."""

    class Loss(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, target, alpha):
            sign, weight = 2.0 * target - 1, torch.where(target == 1, alpha, 1 - alpha)
            ctx.save_for_backward(x, sign, weight)
            _, miss, entropy = forward(x.float() * sign)
            return (weight * miss * miss * entropy).to(x.dtype)

        @staticmethod
        def backward(ctx, grad):
            x, sign, weight = ctx.saved_tensors
            hit, miss, entropy = backward(x.float() * sign)
            slope = -sign * weight * miss * miss * (2 * hit * entropy + miss)
            return (grad.float() * slope).sum_to_size(x.shape).to(x.dtype), None, None

    return lambda x, target, alpha: Loss.apply(x, target, alpha)


def _one_exponential(z):
    e = torch.exp(-z.abs())
    large = torch.reciprocal(1 + e)
    small = e * large
    return torch.where(z >= 0, large, small), torch.where(z >= 0, small, large), (-z).clamp(min=0) + e.log1p()


def _complement(z):
    hit = 1 / (1 + torch.exp(-z))
    return hit, 1 - hit, F.softplus(-z)


def _logarithm(z):
    miss = torch.sigmoid(-z)
    return 1 - miss, miss, -(1 - miss).clamp(min=torch.finfo(torch.float32).tiny).log()


def _early_threshold(z):
    return torch.sigmoid(z), torch.sigmoid(-z), F.softplus(-z, threshold=5)


ok_one_exponential = _differentiable(_one_exponential, _one_exponential)

# Takes 1 - p in float32, as the golden's own formula does.
ok_complement = _differentiable(_complement, _complement)

# The logarithm of 1 - p loses its digits for a confident wrong answer.
bug_log_of_complement = _differentiable(_logarithm, _logarithm)

# The backward's cross entropy lacks its log1p term once the logit is wrong by more than 5.
bug_gradient_drops_log1p = _differentiable(_one_exponential, _early_threshold)
