import math

import torch


def golden(student, teacher, temperature):
    log_q, log_p = ((logits.float() / temperature).log_softmax(-1) for logits in (student, teacher))
    return (log_p.exp() * (log_p - log_q)).sum(-1) * temperature**2


def _differentiable(forward):
    """`forward` maps the scaled logits to the divergence and its gradient, as a fused kernel does."""

    class Loss(torch.autograd.Function):
        @staticmethod
        def forward(ctx, student, teacher, temperature):
            loss, slope = forward(student.float() * (1 / temperature), teacher.float() * (1 / temperature))
            ctx.save_for_backward((slope * temperature).to(student.dtype))
            return loss * temperature**2

        @staticmethod
        def backward(ctx, grad):
            (slope,) = ctx.saved_tensors
            return (grad[:, None] * slope.float()).to(slope.dtype), None, None

    return lambda student, teacher, temperature: Loss.apply(student, teacher, temperature)


@_differentiable
def ok_from_logsumexp(s, t):
    log_q, log_p = s - s.logsumexp(-1, keepdim=True), t - t.logsumexp(-1, keepdim=True)
    return (log_p.exp() * (log_p - log_q)).sum(-1), log_q.exp() - log_p.exp()


@_differentiable
def ok_normalises_last(s, t):
    """Sums with unnormalised weights in base 2, and brings in the two denominators afterwards."""
    s, t = s - s.amax(-1, keepdim=True), t - t.amax(-1, keepdim=True)
    q, p = torch.exp2(s * math.log2(math.e)), torch.exp2(t * math.log2(math.e))
    total_q, total_p = q.sum(-1, keepdim=True), p.sum(-1, keepdim=True)
    loss = (p * (t - s)).sum(-1, keepdim=True) / total_p + torch.log(total_q / total_p)
    return loss[:, 0], q * total_q.reciprocal() - p * total_p.reciprocal()


@_differentiable
def bug_eps_in_logarithm(s, t):
    """Adds 1e-8 to each probability, which shortens the loss where the student's is small."""
    q, p = s.softmax(-1), t.softmax(-1)
    return (p * (torch.log(p + 1e-8) - torch.log(q + 1e-8))).sum(-1), q - p


@_differentiable
def bug_gradient_skips_rare_tokens(s, t):
    """The gradient lacks the teacher's term where that probability is under 2^-16."""
    log_q, log_p = s.log_softmax(-1), t.log_softmax(-1)
    p = log_p.exp()
    return (p * (log_p - log_q)).sum(-1), log_q.exp() - torch.where(p < 2**-16, 0.0, p)
