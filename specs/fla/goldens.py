"""Each op as a recurrence over tokens. Inputs are [batch, token, head, ...], and the state is [batch, head, K, V]."""

import torch


def _recurrence(q, k, v, g=None, beta=None):
    batch, tokens, heads, size = q.shape
    queries = (q.float() * size**-0.5)[..., None, :].unbind(1)
    keys = k.float()[..., None].unbind(1)
    values = v.float()[..., None, :].unbind(1)
    decays = None if g is None else g.float().exp().reshape(batch, tokens, heads, -1, 1).unbind(1)
    rates = None if beta is None else beta.float()[..., None, None].unbind(1)
    state = keys[0].new_zeros(batch, heads, size, v.size(-1))
    rows = []
    for t in range(tokens):
        if decays:
            state = state * decays[t]
        # The delta rule writes only what the state does not yet hold for this key.
        written = rates[t] * (values[t] - keys[t].mT @ state) if rates else values[t]
        state = state + keys[t] * written
        rows.append(queries[t] @ state)
    return torch.stack(rows, 1).squeeze(-2).to(q.dtype), state


def linear_attention(q, k, v):
    return _recurrence(q, k, v)


def retention(q, k, v):
    """Head h forgets 2^-(5 + h) of its state at each token."""
    forgotten = q.float().new_tensor([2.0 ** -(5 + head) for head in range(q.size(2))])
    return _recurrence(q, k, v, g=torch.log1p(-forgotten).expand(q.shape[:3]))


def gated_linear_attention(q, k, v, g):
    """The log gate is one number for each head, or one for each feature of its keys."""
    return _recurrence(q, k, v, g=g)


def delta_rule(q, k, v, beta):
    return _recurrence(q, k, v, beta=beta)


def gated_delta_rule(q, k, v, g, beta):
    return _recurrence(q, k, v, g=g, beta=beta)
