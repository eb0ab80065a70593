import math

import torch


def golden(u, dt, a, b, c):
    dt, b, c = dt.float(), b.float(), c.float()
    drive = (dt * u.float())[:, :, None] * b[:, None]
    decay = torch.exp(dt[:, :, None] * a)
    states = [torch.zeros_like(a)]
    for step_decay, step_drive in zip(decay, drive, strict=True):
        states.append(step_decay * states[-1] + step_drive)
    return (torch.stack(states)[1:] * c[:, None]).sum(-1).to(u.dtype), states[-1]


def _drive(u, dt, b):
    return u.float()[:, :, None] * (dt.float()[:, :, None] * b.float()[:, None])


def _chunked(u, dt, a, b, c, carried):
    y, state, drive = u.new_zeros(u.shape), a.new_zeros(a.shape), _drive(u, dt, b)
    for start in range(0, len(u), 8):
        rows = slice(start, start + 8)
        total = (dt[rows].float()[:, :, None] * a).cumsum(0)
        causal = torch.ones(len(total), len(total), dtype=torch.bool, device=u.device).tril()[:, :, None, None]
        decay = torch.where(causal, total[:, None] - total[None], -math.inf).exp()
        states = (decay * drive[rows]).sum(1) + total.exp() * state.to(carried).float()
        y[rows], state = (states * c[rows].float()[:, None]).sum(-1), states[-1].contiguous()
    return y, state


def _doubling(u, dt, a, b, c, log2e):
    decay, states = torch.exp2(dt.float()[:, :, None] * (a * log2e)), _drive(u, dt, b)
    step = 1
    while step < len(u):
        states = torch.cat([states[:step], states[step:] + decay[step:] * states[:-step]])
        decay = torch.cat([decay[:step], decay[step:] * decay[:-step]])
        step *= 2
    last = states[-1].contiguous() if len(u) else a.new_zeros(a.shape)
    return (states * c.float()[:, None]).sum(-1).to(u.dtype), last


def ok_chunked(u, dt, a, b, c):
    """Within a chunk, decays come from differences of a cumulative sum."""
    return _chunked(u, dt, a, b, c, torch.float32)


def ok_associative_exp2(u, dt, a, b, c):
    """A parallel scan of (decay, state) pairs, with log2(e) folded into `a`."""
    return _doubling(u, dt, a, b, c, math.log2(math.e))


def bug_state_carried_in_input_dtype(u, dt, a, b, c):
    """The float32 state passes through the input's dtype between chunks."""
    return _chunked(u, dt, a, b, c, u.dtype)


def bug_short_log2e(u, dt, a, b, c):
    """log2(e) is written 1.4425, which is 0.014% too small."""
    return _doubling(u, dt, a, b, c, 1.4425)
