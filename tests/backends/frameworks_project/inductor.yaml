op: inductor
golden: x * factor
attrs: {factor: [3]}
shapes: [[4, 5]]
variants: []
timeout: 600  # the first compilation also probes the C++ compiler
kernels:
  right: {python: ../python_project/ops.py:only_when_compiled, compile: inductor}
  wrong: {python: x + factor, compile: inductor}
  graph_break: {python: ../python_project/ops.py:graph_break, compile: inductor}
