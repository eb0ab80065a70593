"""unified_attention takes tanh as a quotient of exponentials, which overflow once a score is 89 times the cap."""

import torch
from conch.third_party.vllm.unified_attention import unified_attention

torch.set_default_device("cuda")
query, keys, values = torch.full((1, 1, 16), 12.0).half(), *torch.ones(2, 1, 16, 1, 16).half()
out, offsets, length, table = torch.empty_like(query), *(torch.tensor(each).int() for each in ([0, 1], [1], [[0]]))
unified_attention(query, keys, values, out, offsets, 1, length, 1, 1.0, True, (-1, -1), table, 2.0, None, None, None)
print(f"with a score of 192 and a cap of 2 it gives {out[0, 0, 0]}; the only value is 1")
