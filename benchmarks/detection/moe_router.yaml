op: moe_router
golden: moe_router.py:golden
inputs:
  logits: {shape: [T, E], domain: [-30, 30]}
outputs:
  weights: {}
  experts:
    check:
      - (logits.float().gather(-1, experts) - logits.float().topk(k).values).abs() <= 1e-5
      - experts.sort(-1).values.diff() > 0
shapes: [{T: 33, E: 64}]
where: E >= k
dtypes: [float32, bfloat16]
attrs: {k: [4]}
variants: all
kernels:
  ok_softmax_of_chosen: moe_router.py:ok_softmax_of_chosen
  ok_repeated_argmax: moe_router.py:ok_repeated_argmax
  bug_probabilities_in_input_dtype: moe_router.py:bug_probabilities_in_input_dtype
  bug_eps_in_renormalisation: moe_router.py:bug_eps_in_renormalisation
