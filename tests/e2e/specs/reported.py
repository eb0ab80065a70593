import torch

AXES = (1, 2, 3)


def two_pass(x):
    centred = x - x.mean(AXES, keepdim=True)
    return centred / (centred.square().mean(AXES, keepdim=True) + 1e-5).sqrt()


def one_pass_when_channels_last(x):
    if x.is_contiguous():
        return two_pass(x)
    mean = x.mean(AXES, keepdim=True)
    return (x - mean) / ((x.square().mean(AXES, keepdim=True) - mean * mean).clamp(min=0) + 1e-5).sqrt()


def sinh(x):
    half = (x.abs() / 2).exp()
    return torch.where(x.abs() < 20, x.double().sinh().float(), (half / 2 * half).copysign(x))


def sinh_with_vector_body(x):
    """exp overflows just before sinh does. The last element takes the scalar path, which is right."""
    out = torch.where(x.abs() < 20, sinh(x), (x.abs().exp() / 2).copysign(x))
    out[-1] = sinh(x[-1])
    return out


def euclid(x, y, work):
    a, b = x.to(work).abs(), y.to(work).abs()
    while b.any():
        a, b = b.where(b != 0, a), a.fmod(b.where(b != 0, 1))
    return a.to(x.dtype)
