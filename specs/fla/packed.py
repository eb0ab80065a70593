"""FLA's kernels for packed sequences, with the catalog's arguments."""

import chunked
import torch.nn.functional as F
from fla import ops
from fla.modules import causal_conv1d as convolution
from fla.modules.fused_linear_cross_entropy import fused_linear_cross_entropy_loss
from fla.ops.attn.decoding import attn_decoding_one_step


def chunk_gla(q, k, v, g, state, cu_seqlens, scale):
    return chunked.gla(q, k, v, g, scale, state, cu_seqlens=cu_seqlens)


def recurrent_gla(q, k, v, g, state, cu_seqlens, scale):
    return ops.fused_recurrent_gla(q, k, v, g, None, scale, state, output_final_state=True, cu_seqlens=cu_seqlens)


def chunk_gated_delta_rule(q, k, v, g, beta, state, cu_seqlens, scale):
    return chunked.gated_delta_rule(q, k, v, g, beta, scale=scale, initial_state=state, cu_seqlens=cu_seqlens)


def recurrent_gated_delta_rule(q, k, v, g, beta, state, cu_seqlens, scale):
    return ops.fused_recurrent_gated_delta_rule(
        q, k, v, g, beta=beta, scale=scale, initial_state=state, output_final_state=True, cu_seqlens=cu_seqlens
    )


def causal_conv1d(x, weight, bias, state, cu_seqlens, activation):
    """FLA's state has one more token, which no output depends on."""
    out, state = convolution.causal_conv1d(
        x, weight, bias, None, F.pad(state, (1, 0)), True, activation, cu_seqlens=cu_seqlens
    )
    return out, state[..., 1:]


def _keys_seen(window_size):
    return None if window_size[0] < 0 else window_size[0] + 1


def prefill(q, k, v, cu_seqlens, scale, window_size):
    return ops.parallel_attn(q[None], k[None], v[None], None, scale, _keys_seen(window_size), cu_seqlens)[0]


def decode(q, k, v, cu_seqlens, scale, window_size):
    window = _keys_seen(window_size)
    return attn_decoding_one_step(q[None], k[None], v[None], None, scale, cu_seqlens, window_size=window)[0]


def linear_cross_entropy(x, weight, target, bias, **attrs):
    return fused_linear_cross_entropy_loss(x, target, weight, bias, **attrs)
