# Paddle's bitwise ops, eager and compiled: 120 cases each. A Paddle built without CINN skips the second kernel.
op: bitwise_and
extends: _suites.yaml
golden: torch.bitwise_and
kernels:
  paddle: {python: paddle:bitwise_and, framework: paddle}
  cinn: {python: paddle:bitwise_and, framework: paddle, compile: cinn}
---
op: bitwise_or
extends: _suites.yaml
golden: torch.bitwise_or
kernels:
  paddle: {python: paddle:bitwise_or, framework: paddle}
  cinn: {python: paddle:bitwise_or, framework: paddle, compile: cinn}
---
op: bitwise_xor
extends: _suites.yaml
golden: torch.bitwise_xor
kernels:
  paddle: {python: paddle:bitwise_xor, framework: paddle}
  cinn: {python: paddle:bitwise_xor, framework: paddle, compile: cinn}
---
op: bitwise_not  # the suites are shared, so there is a y, which this op is not given
extends: _suites.yaml
golden: torch.bitwise_not(x)
kernels:
  paddle: {python: paddle:bitwise_not, framework: paddle, args: x}
  cinn: {python: paddle:bitwise_not, framework: paddle, compile: cinn, args: x}
