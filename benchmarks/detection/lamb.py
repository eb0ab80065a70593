import torch


def _trust(p_norm, update_norm):
    return torch.where((p_norm > 0) & (update_norm > 0), p_norm / update_norm, 1.0)


def golden(p, g, m, v, lr, beta1, beta2, eps, decay, step):
    g = g.float()
    m, v = beta1 * m + (1 - beta1) * g, beta2 * v + (1 - beta2) * g * g
    update = m / (1 - beta1**step) / ((v / (1 - beta2**step)).sqrt() + eps) + decay * p
    return p - lr * _trust(p.norm(), update.norm()) * update, m, v


def _norm(x):
    """Each block of 256 adds its sum of squares to one float32 total."""
    return sum(block.square().sum() for block in x.split(256)).sqrt()


def _moments(g, m, v, beta1, beta2):
    return m.lerp(g.float(), 1 - beta1), v.lerp(g.float().square(), 1 - beta2)


def ok_float32_scalars(p, g, m, v, lr, beta1, beta2, eps, decay, step):
    """The betas arrive as float32, so 1 - beta and the bias corrections are taken in float32."""
    g, beta1, beta2 = g.float(), p.new_tensor(beta1), p.new_tensor(beta2)
    m, v = beta1 * m + (1 - beta1) * g, beta2 * v + (1 - beta2) * (g * g)
    update = m / (1 - beta1**step) / ((v / (1 - beta2**step)).sqrt() + eps) + decay * p
    return p - (lr * _trust(_norm(p), _norm(update))) * update, m, v


def ok_folded_corrections(p, g, m, v, lr, beta1, beta2, eps, decay, step):
    """Moves both bias corrections out of the quotient, and scales eps to match."""
    m, v = _moments(g, m, v, beta1, beta2)
    root = (1 - beta2**step) ** 0.5
    update = m * (v.sqrt() + eps * root).reciprocal() * (root / (1 - beta1**step)) + decay * p
    return p - (lr * _trust(_norm(p), _norm(update))) * update, m, v


def bug_eps_before_correction(p, g, m, v, lr, beta1, beta2, eps, decay, step):
    """Moves the bias correction out of the quotient and leaves eps as it was."""
    return ok_folded_corrections(p, g, m, v, lr, beta1, beta2, eps / (1 - beta2**step) ** 0.5, decay, step)


def bug_norm_without_decay(p, g, m, v, lr, beta1, beta2, eps, decay, step):
    """Takes the update's norm before the weight decay is added."""
    m, v = _moments(g, m, v, beta1, beta2)
    update = m / (1 - beta1**step) / ((v / (1 - beta2**step)).sqrt() + eps)
    return p - (lr * _trust(_norm(p), _norm(update))) * (update + decay * p), m, v
