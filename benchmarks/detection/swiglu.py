import torch


def _differentiable(backward):
    class SwiGLU(torch.autograd.Function):
        @staticmethod
        def forward(ctx, gate, up):
            ctx.save_for_backward(gate, up)
            return (gate.float() * torch.sigmoid(gate.float()) * up.float()).to(gate.dtype)

        @staticmethod
        def backward(ctx, grad):
            gate, up = ctx.saved_tensors
            return tuple(part.to(gate.dtype) for part in backward(grad, gate.float(), up.float()))

    return lambda gate, up: SwiGLU.apply(gate, up)


def _gradients(grad, gate, up):
    s = torch.sigmoid(gate)
    return grad * up * s * (1 + gate * (1 - s)), grad * gate * s


ok_recomputed_sigmoid = _differentiable(_gradients)


@_differentiable
def ok_from_silu(grad, gate, up):
    """The derivative as silu * (1 - s) + s, from a reciprocal."""
    s = torch.reciprocal(1 + torch.exp(-gate))
    silu = gate * s
    return grad * (silu * (1 - s) + s) * up, grad * silu


@_differentiable
def bug_quotient_rule_overflows(grad, gate, up):
    """inf / inf for a gate below -89."""
    e = torch.exp(-gate)
    return grad * up * (1 + e + gate * e) / (1 + e) / (1 + e), grad * gate / (1 + e)


@_differentiable
def bug_upstream_taken_as_dense(grad, gate, up):
    """Reads the upstream gradient's memory in row-major order, whatever its strides."""
    room = grad.untyped_storage().nbytes() // grad.element_size() - grad.storage_offset()
    places = torch.arange(grad.numel(), device=grad.device).clamp(max=room - 1)
    return _gradients(grad.as_strided((room,), (1,))[places].view(grad.shape), gate, up)


@_differentiable
def bug_saves_half_sigmoid(grad, gate, up):
    """Keeps the sigmoid in float16 to save memory, for float32 inputs too."""
    s = torch.sigmoid(gate).half().float()
    return grad * up * s * (1 + gate * (1 - s)), grad * gate * s
