op: double
golden: x * 2
shapes: [[4, 5]]
variants: []
kernels:
  right_compiles: doubling.py:compiles
  right_compiles_in_parts: doubling.py:compiles_in_parts
  right_compiles_a_custom_op: doubling.py:compiles_a_custom_op
  right_scripts: doubling.py:scripts
  right_traces: doubling.py:traces
  right_records: doubling.py:records
  right_maps: doubling.py:maps
  right_differentiates: doubling.py:differentiates
  right_infers: doubling.py:infers
  right_on_a_default_device: doubling.py:on_a_default_device
  right_custom_op: doubling.py:custom_op
  right_out_from_nothing: doubling.py:out_from_nothing
  right_out_grows: doubling.py:out_grows
  right_grows: doubling.py:grows
  right_shrinks: doubling.py:shrinks
  right_frees: doubling.py:frees
  right_threads: doubling.py:threads
  right_function: {python: doubling.py:function, variants: [grad]}
  right_builds_a_module: {python: doubling.py:builds_a_module, variants: [grad]}
  right_grows_a_workspace: doubling.py:grows_a_workspace
  in_a_cuda_graph: {python: doubling.py:in_a_cuda_graph, requires: [cuda]}
  short_custom_op: {python: doubling.py:custom_op, args: "x, 3"}
  short_threads: {python: doubling.py:threads, args: "x, 3"}
  short_function: {python: doubling.py:function, args: "x, 3", variants: [grad]}
