import torch


def ok_scaled_reciprocal(x, y):
    """A reciprocal and a product; a divisor at either end of the range is scaled first, as in `div.full`."""
    a, b = x.float(), y.float()
    scale = torch.where(b.abs() > 2.0**126, 0.25, torch.where(b.abs() < 2.0**-126, 2.0**24, 1.0))
    return ((a * scale) * torch.reciprocal(b * scale)).to(x.dtype)


def ok_by_mantissas(x, y):
    """Divides the mantissas and subtracts the exponents."""
    (a, a_exponent), (b, b_exponent) = torch.frexp(x.float()), torch.frexp(y.float())
    return ((a / b).double() * torch.exp2((a_exponent - b_exponent).double())).to(x.dtype)


def bug_narrow_reciprocal(x, y):
    """1 / y overflows float16 for a divisor under 1.5e-5, though the quotient would fit."""
    return x * torch.reciprocal(y)


def bug_guards_divisor(x, y):
    """Adds 1e-12 to be safe from zero."""
    return (x.float() / (y.float() + 1e-12)).to(x.dtype)


def bug_broadcasts_by_modulo(x, y):
    """Indexes each operand with i % numel, which is right only for leading dimensions."""
    shape = torch.broadcast_shapes(x.shape, y.shape)
    i = torch.arange(shape.numel(), device=x.device)
    return (x.flatten()[i % max(x.numel(), 1)] / y.flatten()[i % max(y.numel(), 1)]).reshape(shape)
