op: bitwise_and
extends: _bitwise.yaml
golden: torch.bitwise_and
---
op: bitwise_or
extends: _bitwise.yaml
golden: torch.bitwise_or
---
op: bitwise_xor
extends: _bitwise.yaml
golden: torch.bitwise_xor
---
op: bitwise_not
extends: _bitwise.yaml
golden: torch.bitwise_not(x)
