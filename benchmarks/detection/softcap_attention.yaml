op: softcap_attention
golden: softcap_attention.py:golden
inputs:
  q: {shape: [M, 32], domain: [-64, 64]}
  k: {shape: [S, 32], domain: [-64, 64]}
  v: {shape: [S, 32], domain: [-64, 64]}
outputs: [out, lse]
shapes: [{M: 9, S: 150}]
where: S > 0
dtypes: [float16, bfloat16]
attrs: {cap: [30.0]}
variants: all
kernels:
  ok_online_exp2: softcap_attention.py:ok_online_exp2
  ok_split_keys: softcap_attention.py:ok_split_keys
  bug_lse_through_input_dtype: softcap_attention.py:bug_lse_through_input_dtype
  bug_tanh_overflows: softcap_attention.py:bug_tanh_overflows
