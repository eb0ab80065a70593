import torch


def golden(p, g, row, column, lr, beta):
    squares = g.float() ** 2 + 1e-30
    row, column = beta * row + (1 - beta) * squares.mean(1), beta * column + (1 - beta) * squares.mean(0)
    update = g.float() / (torch.outer(row, column) / row.mean()).sqrt()
    update = update / update.square().mean().sqrt().clamp(min=1)
    return (p.float() - lr * update).to(p.dtype), row, column


def _step(p, g, squares, row, column, lr, beta):
    row, column = row.lerp(squares.mean(1) + 1e-30, 1 - beta), column.lerp(squares.mean(0) + 1e-30, 1 - beta)
    update = g.float() * (row / row.mean()).rsqrt()[:, None] * column.rsqrt()
    return p.float() - update * (lr * update.square().mean().rsqrt().clamp(max=1)), row, column


def ok_two_reciprocal_roots(p, g, row, column, lr, beta):
    wide, row, column = _step(p, g, g.float().square(), row, column, lr, beta)
    return wide.to(p.dtype), row, column


def ok_sequential_sums(p, g, row, column, lr, beta):
    """One thread sums each row and each column in order, and 1 - beta is taken in float32."""
    squares, beta = g.float().square() + 1e-30, row.new_tensor(beta)
    row = beta * row + (1 - beta) * sum(squares.unbind(1)) * (1 / g.size(1))
    column = beta * column + (1 - beta) * sum(squares.unbind(0)) * (1 / g.size(0))
    update = g.float() * (row[:, None] * (column * (len(row) / sum(row)))).rsqrt()
    size = (sum(update.square().sum(1)) / g.numel()).sqrt()
    return (p.float() - lr / size.clamp(min=1) * update).to(p.dtype), row, column


def bug_squares_in_input_dtype(p, g, row, column, lr, beta):
    """Squares the gradient before widening it, so the float32 statistics carry 16-bit errors."""
    wide, row, column = _step(p, g, (g * g).float(), row, column, lr, beta)
    return wide.to(p.dtype), row, column


def bug_truncates_parameter(p, g, row, column, lr, beta):
    """Makes a bfloat16 by dropping the low 16 bits, so every step shrinks the parameters."""
    wide, row, column = _step(p, g, g.float().square(), row, column, lr, beta)
    if p.dtype == torch.bfloat16:
        wide = (wide.view(torch.int32) & -65536).view(torch.float32)
    return wide.to(p.dtype), row, column
