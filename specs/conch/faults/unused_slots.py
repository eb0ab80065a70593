"""unified_attention multiplies the values past the end of a sequence by zero, which keeps a NaN."""

import torch
from conch.third_party.vllm.unified_attention import unified_attention

torch.set_default_device("cuda")
query, keys, values = torch.ones(1, 1, 16).half(), *torch.ones(2, 1, 16, 1, 16).half()
values[0, 15] = torch.nan  # the sequence has one token, in slot 0
out, offsets, length, table = torch.empty_like(query), *(torch.tensor(each).int() for each in ([0, 1], [1], [[0]]))
unified_attention(query, keys, values, out, offsets, 1, length, 1, 1.0, True, (-1, -1), table, 0, None, None, None)
print(f"it gives {out[0, 0, 0]}; the only value is 1")
