"""Conch's causal mask counts queries from the first cached token, unless there is only one query."""

import torch
from conch.ops.attention.varlen_attention import varlen_attention

torch.set_default_device("cuda")
keys = torch.zeros(1, 16, 1, 16).half()  # equal scores, so the result is the mean of the values that a query sees
values = keys + torch.arange(16).view(1, 16, 1, 1)
for count in (1, 2):
    query, offsets = torch.zeros(count, 1, 16).half(), torch.tensor([0, count]).int()
    length, table = torch.tensor([9]).int(), torch.tensor([[0]]).int()
    out = varlen_attention(query, keys, values, offsets, count, length, 9, table, causal=True)
    print(f"with {count} new of 9 tokens, the last gives {out[-1, 0, 0]}; the mean of 0 to 8 is 4")
