"""Goldens of the ops that carry a state along a sequence, one token at a time."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor

from opspec.catalog.goldens import sequences, wide


def _states(state: Tensor, decays: Tensor, writes: Tensor) -> Tensor:
    """The initial state, and the state after each token."""
    states = [state]
    for decay, write in zip(decays, writes, strict=True):
        states.append(states[-1] * decay + write)
    return torch.stack(states)


def _read(q: Tensor, states: list[Tensor], scale: float) -> dict[str, Tensor]:
    """From each sequence's states: every token's output, and the final states."""
    out = (wide(q) * scale)[..., None, :] @ torch.cat([each[1:] for each in states])
    return {"out": out.squeeze(-2).to(q.dtype), "final_state": torch.stack([each[-1] for each in states])}


def gated_linear_attention(
    q: Tensor, k: Tensor, v: Tensor, g: Tensor, initial_state: Tensor, cu_seqlens: Tensor, scale: float
) -> dict[str, Tensor]:
    decays, writes = wide(g[0]).exp()[..., None], wide(k[0])[..., None] * wide(v[0])[..., None, :]
    each = zip(initial_state, sequences(cu_seqlens), strict=True)
    return _read(q, [_states(state, decays[tokens], writes[tokens]) for state, tokens in each], scale)


def gated_delta_rule(
    q: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor, initial_state: Tensor, cu_seqlens: Tensor, scale: float
) -> dict[str, Tensor]:
    keys, values = wide(k[0])[..., None], wide(v[0])[..., None, :]
    decays, rated = wide(g[0]).exp()[..., None, None], keys * wide(beta[0])[..., None, None]
    found = []
    for state, tokens in zip(initial_state, sequences(cu_seqlens), strict=True):
        states = [state]
        for key, value, decay, rated_key in zip(*(t[tokens] for t in (keys, values, decays, rated)), strict=True):
            kept = states[-1] * decay
            # Only what the state does not yet hold for this key is written.
            states.append(kept + rated_key * (value - key.mT @ kept))
        found.append(torch.stack(states))
    return _read(q, found, scale)


def selective_scan(
    u: Tensor,
    delta: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    D: Tensor,
    z: Tensor,
    delta_bias: Tensor,
    delta_softplus: bool,
) -> dict[str, Tensor]:
    # From [batch, feature, token] to [token, batch, feature].
    x, step, B, C, z = (wide(t).permute(2, 0, 1) for t in (u, delta, B, C, z))
    step = F.softplus(step + delta_bias) if delta_softplus else step + delta_bias
    decays, writes = (step[..., None] * A).exp(), (step * x)[..., None] * B[:, :, None]
    states = _states(writes.new_zeros(writes.shape[1:]), decays, writes)
    out = ((states[1:] @ C[..., None]).squeeze(-1) + x * D) * F.silu(z)
    # Mamba's backward takes no gradient for the last state.
    return {"out": out.permute(1, 2, 0).to(u.dtype), "last_state": states[-1].detach()}


def causal_conv1d(
    x: Tensor, weight: Tensor, bias: Tensor, initial_state: Tensor, cu_seqlens: Tensor, activation: str | None
) -> dict[str, Tensor]:
    width = weight.size(1)
    each = zip(initial_state, sequences(cu_seqlens), strict=True)
    rows = [torch.cat([state.T, x[0, tokens]]) for state, tokens in each]
    windows = torch.cat([row.unfold(0, width, 1) for row in rows if len(row) >= width])
    out = (wide(windows) * wide(weight)).sum(-1) + bias
    out = F.silu(out) if activation else out
    return {"out": out[None].to(x.dtype), "final_state": torch.stack([row[1 - width :].T for row in rows])}
