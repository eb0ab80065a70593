op: kv_int8_quant
golden: kv_int8_quant.py:golden
inputs:
  x: {shape: [T, H, D], domain: [-10000, 10000]}
outputs: [codes, scale]
shapes: [{T: 11, H: 4, D: 64}]
where: D > 0
dtypes: [float16, bfloat16]
variants: all
kernels:
  ok_reciprocal_of_scale: kv_int8_quant.py:ok_reciprocal_of_scale
  ok_multiplier_first: kv_int8_quant.py:ok_multiplier_first
  bug_quotient_in_input_dtype: kv_int8_quant.py:bug_quotient_in_input_dtype
  bug_adds_half_and_truncates: kv_int8_quant.py:bug_adds_half_and_truncates
