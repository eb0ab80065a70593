import torch

SCALE = 32**-0.5


def golden(q, k, v, decay):
    updates = k.float()[..., None] * v.float()[..., None, :]
    state, states = torch.zeros_like(updates[:, 0]), []
    for update in updates.unbind(1):
        state = decay[:, None, None] * state + update
        states.append(state)
    return ((q.float() * SCALE)[..., None] * torch.stack(states, 1)).sum(-2).to(q.dtype)


def _dot(a, b, dtype):
    """A tensor core's product: 16-bit operands and a float32 sum."""
    return a.to(dtype).float() @ b.to(dtype).float()


def _chunked(q, k, v, decay, scale, size):
    rate, dtype = decay.log2()[:, None, None], q.dtype
    state, parts = decay.new_zeros(len(q), k.size(2), v.size(2)), []
    for qs, ks, vs in zip(q.split(size, 1), k.split(size, 1), v.split(size, 1), strict=True):
        n = qs.size(1)
        place = torch.arange(n, device=q.device)[:, None]
        scores = _dot(qs, ks.mT, dtype) * scale * torch.exp2(rate * (place - place.T)).tril()
        parts.append(_dot(scores, vs, dtype) + _dot(qs, state, dtype) * scale * torch.exp2(rate * (place + 1)))
        state = state * torch.exp2(rate * n) + _dot(ks.mT, vs * torch.exp2(rate * (n - 1 - place)), dtype)
    return torch.cat(parts, 1).to(dtype)


def ok_chunked(q, k, v, decay):
    """The scores, the state and the decayed values are rounded to 16 bits on their way into a matmul."""
    return _chunked(q, k, v, decay, SCALE, 16)


def ok_parallel(q, k, v, decay):
    """The quadratic form, with the scale folded into a 16-bit q."""
    place = torch.arange(q.size(1), device=q.device)
    mask = (decay[:, None, None] ** (place[:, None] - place).clamp(min=0)).tril()
    return _dot(_dot(q.float() * SCALE, k.mT, q.dtype) * mask, v, q.dtype).to(q.dtype)


def bug_decay_in_input_dtype(q, k, v, decay):
    """Rounds the decay to 16 bits, and every step compounds that error."""
    return _chunked(q, k, v, decay.to(q.dtype).float(), SCALE, 16)


def bug_scale_one_percent_off(q, k, v, decay):
    """The scale is written 0.175, for 0.1768."""
    return _chunked(q, k, v, decay, 0.175, 16)
