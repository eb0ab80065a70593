from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention


def _only(backend):
    """With one back end allowed, torch raises where it would otherwise fall back to another."""

    def attention(query, key, value, is_causal):
        with sdpa_kernel(backend):
            return scaled_dot_product_attention(query, key, value, is_causal=is_causal)

    return attention


flash = _only(SDPBackend.FLASH_ATTENTION)
efficient = _only(SDPBackend.EFFICIENT_ATTENTION)
cudnn = _only(SDPBackend.CUDNN_ATTENTION)
