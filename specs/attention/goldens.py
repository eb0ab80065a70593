import torch


def _scores(query, key, is_causal):
    scores = query @ key.mT * query.size(-1) ** -0.5
    if not is_causal:
        return scores
    future = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).triu(1)
    return scores.masked_fill(future, -torch.inf)


def attention(query, key, value, is_causal):
    """The scores are float32, since they can overflow float16."""
    return _scores(query.float(), key.float(), is_causal).softmax(-1).to(value.dtype) @ value


def attention_and_lse(query, key, value, is_causal):
    scores = _scores(query.float(), key.float(), is_causal)
    return (scores.softmax(-1) @ value.float()).to(value.dtype), scores.logsumexp(-1)
