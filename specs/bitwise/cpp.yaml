# The bitwise ops in C++: 120 cases.
op: bitwise_and
extends: _suites.yaml
golden: torch.bitwise_and
kernels:
  cpp: {c: "bitwise.cpp:bitwise_and<{dtype}>", args: "x, y, out, x.numel(), y.numel()"}
---
op: bitwise_or
extends: _suites.yaml
golden: torch.bitwise_or
kernels:
  cpp: {c: "bitwise.cpp:bitwise_or<{dtype}>", args: "x, y, out, x.numel(), y.numel()"}
---
op: bitwise_xor
extends: _suites.yaml
golden: torch.bitwise_xor
kernels:
  cpp: {c: "bitwise.cpp:bitwise_xor<{dtype}>", args: "x, y, out, x.numel(), y.numel()"}
---
op: bitwise_not
extends: _suites.yaml
golden: torch.bitwise_not(x)
kernels:
  cpp: {c: "bitwise.cpp:bitwise_not<{dtype}>", args: "x, out, x.numel()"}
